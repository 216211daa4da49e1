#![no_main]

shadewright_fuzz::target!(TextRoundTrip);
