//! What the plugin says. Each message is written whole, and at once.

use std::io::{self, Write};

use journalkit::netdata::{DESCRIPTION, NAME, Response};

use crate::input::DEFAULT_TIMEOUT;

/// Logs hold secrets: the caller must be signed in, in the same space, and allowed sensitive data.
const ACCESS: u32 = 0x1 | 0x2 | 0x10;
const PRIORITY: u32 = 100;

/// Standard error is Netdata's own log, so a line that took several writes would be torn.
pub fn log(text: &str) {
    let _ = io::stderr().write_all(format!("journalkit.plugin: {text}\n").as_bytes());
}

/// Ends the process if Netdata has gone away.
fn send(message: &[u8]) {
    let mut output = io::stdout().lock();
    if let Err(error) = output.write_all(message).and_then(|()| output.flush()) {
        log(&format!("cannot write to Netdata: {error}"));
        std::process::exit(1);
    }
}

fn word(transaction: &str) -> String {
    match transaction.contains([' ', '\'']) {
        true => format!("\"{transaction}\""),
        false => transaction.to_owned(),
    }
}

pub fn announce() {
    let timeout = DEFAULT_TIMEOUT.as_secs();
    let line = format!(
        "FUNCTION GLOBAL \"{NAME}\" {timeout} \"{DESCRIPTION}\" \"logs\" {ACCESS:#x} {PRIORITY}\n"
    );
    send(line.as_bytes());
}

pub fn disable() {
    send(b"DISABLE\n");
}

pub fn keep_alive() {
    send(b"\n");
}

pub fn progress(transaction: &str, fraction: f64) {
    let (transaction, done) = (word(transaction), (fraction * 1000.0) as u32);
    send(format!("FUNCTION_PROGRESS {transaction} {done} 1000\n").as_bytes());
}

pub fn result(transaction: &str, response: &Response) {
    const KEYWORD: &[u8] = b"FUNCTION_";
    let Response {
        status,
        content_type,
        expires,
        body,
        ..
    } = response;
    let transaction = word(transaction);
    let begin = format!("FUNCTION_RESULT_BEGIN {transaction} {status} {content_type} {expires}\n");
    let mut message = begin.into_bytes();
    // JSON has no raw newline. A reader that cuts long lines could still meet a keyword at the start of
    // a piece, so log text spells it with an escape.
    let mut copied = 0;
    for found in memchr::memmem::find_iter(body, KEYWORD) {
        message.extend(&body[copied..found]);
        message.extend(br"FUNCTION\u005f");
        copied = found + KEYWORD.len();
    }
    message.extend(&body[copied..]);
    message.extend(b"\nFUNCTION_RESULT_END\n");
    send(&message);
}
