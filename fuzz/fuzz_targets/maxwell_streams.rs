#![no_main]

shadewright_fuzz::target!(MaxwellStreams);
