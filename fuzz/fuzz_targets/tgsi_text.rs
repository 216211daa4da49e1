#![no_main]

shadewright_fuzz::target!(TgsiText);
