//! Entries to be written, and the export format that stock's writer takes them in.

use std::io::{self, Write};

/// 2023-11-14 22:13:20 UTC in microseconds, where generated journals start.
pub const EPOCH: u64 = 1_700_000_000_000_000;
pub const SECOND: u64 = 1_000_000;
pub const BOOT: u128 = 0x0123_4567_89ab_cdef_0123_4567_89ab_cdef;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub realtime: u64,
    pub monotonic: u64,
    pub boot: u128,
    /// `NAME=value` each, `_BOOT_ID` among them.
    pub payloads: Vec<Vec<u8>>,
}

impl Record {
    pub fn new(realtime: u64, monotonic: u64, boot: u128) -> Self {
        Self {
            realtime,
            monotonic,
            boot,
            payloads: Vec::new(),
        }
        .with("_BOOT_ID", format!("{boot:032x}"))
    }

    /// Entry `index` of a plain series, one a second, with `INDEX`, eight priorities and five
    /// units. Every 50th message is long enough to be compressed.
    pub fn numbered(index: u64) -> Self {
        let padding = " padding".repeat(if index % 50 == 7 { 150 } else { 0 });
        Self::new(EPOCH + index * SECOND, (index + 1) * SECOND, BOOT)
            .with("_HOSTNAME", "example")
            .with("_SYSTEMD_UNIT", format!("unit{}.service", index % 5))
            .with("PRIORITY", (index % 8).to_string())
            .with("INDEX", index.to_string())
            .with("MESSAGE", format!("request {index} finished{padding}"))
    }

    pub fn with(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.payloads
            .push([name.as_bytes(), b"=", value.as_ref()].concat());
        self
    }

    /// The values of the field `name`.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let fields = self.payloads.iter().map(|payload| split(payload));
        fields.filter_map(move |(own, value)| (own == name.as_bytes()).then_some(value))
    }

    /// The payloads as a reader should return them, sorted: a repeated one is stored once.
    pub fn sorted_payloads(&self) -> Vec<Vec<u8>> {
        let mut payloads = self.payloads.clone();
        payloads.sort();
        payloads.dedup();
        payloads
    }

    pub fn export(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "__REALTIME_TIMESTAMP={}", self.realtime)?;
        writeln!(out, "__MONOTONIC_TIMESTAMP={}", self.monotonic)?;
        for payload in &self.payloads {
            let (name, value) = split(payload);
            if value.iter().all(|byte| (b' '..=b'~').contains(byte)) {
                out.write_all(payload)?;
            } else {
                let length = (value.len() as u64).to_le_bytes();
                out.write_all(&[name, b"\n", &length, value].concat())?;
            }
            out.write_all(b"\n")?;
        }
        out.write_all(b"\n")
    }
}

/// A payload's name and value.
pub fn split(payload: &[u8]) -> (&[u8], &[u8]) {
    let equals = payload.iter().position(|&byte| byte == b'=').unwrap();
    (&payload[..equals], &payload[equals + 1..])
}
