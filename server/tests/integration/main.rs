//! Drives the real executable, against model servers on loopback that each test starts.
#![cfg(test)]

mod api;
mod conformance;
mod export;
mod faults;
mod import;
mod judge;
mod pages;
mod run;
mod set_up;
mod support;
