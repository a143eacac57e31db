//! Where the output goes: colours, width and the pager, chosen by systemd's environment variables.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use journalkit::output::{Colors, Palette};
use rustix::process::{geteuid, getuid};
use rustix::stdio::{dup2_stderr, dup2_stdout, stdout};

use crate::{system, values};

static PAGER: Mutex<Option<Child>> = Mutex::new(None);

/// Standard output with no buffer and no lock.
pub struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(stdout(), bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    anyhow::Context::context(Output.write_all(text.as_ref()), "cannot write the output")
}

fn switch(name: &str) -> Option<bool> {
    values::boolean(&env::var(name).ok()?).ok()
}

/// What standard output can show. Look before the pager starts.
pub struct Terminal {
    /// Whether a person is looking at standard output.
    pub is_attached: bool,
    is_capable: bool,
    pub palette: Palette,
    pub links: bool,
}

impl Terminal {
    pub fn detect() -> Self {
        let kind = env::var("TERM").unwrap_or_default();
        let is_attached = io::stdout().is_terminal();
        let is_capable =
            is_attached && io::stderr().is_terminal() && !matches!(&*kind, "" | "dumb");
        let colors = colors(is_capable);
        Self {
            is_attached,
            is_capable,
            palette: Palette::new(colors, kind != "linux"),
            links: switch("SYSTEMD_URLIFY").unwrap_or(colors != Colors::Off),
        }
    }

    pub fn columns(&self) -> usize {
        let given = env::var("COLUMNS")
            .ok()
            .and_then(|text| values::integer::<u16>(&text).ok());
        let measured = rustix::termios::tcgetwinsize(stdout())
            .ok()
            .map(|size| size.ws_col);
        given
            .into_iter()
            .chain(measured)
            .find(|&columns| columns > 0)
            .unwrap_or(80)
            .into()
    }

    /// Sends all further output through a pager, if there is a terminal and a pager to be had.
    pub fn page(&self, from_the_end: bool) -> io::Result<()> {
        let chosen = env::var("SYSTEMD_PAGER")
            .or_else(|_| env::var("PAGER"))
            .ok();
        if !self.is_capable || matches!(chosen.as_deref().map(str::trim), Some("" | "cat")) {
            return Ok(());
        }
        // A pager can run commands, which must not be a way to the rights that sudo has lent.
        let has_borrowed_rights = getuid() != geteuid()
            || ["SUDO_UID", "PKEXEC_UID"]
                .iter()
                .any(|name| env::var_os(name).is_some());
        let decision = switch("SYSTEMD_PAGERSECURE");
        let is_secure = decision.unwrap_or(has_borrowed_rights);
        let chosen = chosen
            .as_deref()
            .filter(|_| decision.is_some() || !is_secure);
        let usual: &[&str] = if is_secure {
            &["less"]
        } else {
            &["pager", "less", "more"]
        };

        let less = env::var("SYSTEMD_LESS").unwrap_or_else(|_| "FRSXMK".into())
            + if from_the_end { " +G" } else { "" };
        let character_set = env::var("SYSTEMD_LESSCHARSET")
            .ok()
            .or(is_utf8().then(|| "utf-8".into()));
        let start = |line: &str| {
            let mut words = line.split_whitespace();
            let mut command = Command::new(words.next()?);
            command.args(words).stdin(Stdio::piped()).env("LESS", &less);
            command.envs(character_set.iter().map(|name| ("LESSCHARSET", name)));
            command
                .envs(is_secure.then_some(("LESSSECURE", "1")))
                .spawn()
                .ok()
        };
        if let Some(mut pager) = chosen
            .into_iter()
            .chain(usual.iter().copied())
            .find_map(start)
            && let Some(pipe) = pager.stdin.take()
            && let Ok(mut slot) = PAGER.lock()
        {
            *slot = Some(pager);
            dup2_stdout(&pipe)?;
            dup2_stderr(&pipe)?;
        }
        Ok(())
    }
}

/// With no locale, or one that is not installed, systemd assumes UTF-8.
pub fn is_utf8() -> bool {
    let names_locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .iter()
        .any(|name| env::var_os(name).is_some());
    let by_locale = || !names_locale || system::character_set().is_none_or(|name| name == "UTF-8");
    switch("SYSTEMD_UTF8").unwrap_or_else(by_locale)
}

fn colors(is_capable: bool) -> Colors {
    let setting = env::var("SYSTEMD_COLORS").unwrap_or_default();
    let is_welcome = is_capable && env::var_os("NO_COLOR").is_none();
    let named = |name| match name {
        "16" => Some(Colors::Basic),
        "256" => Some(Colors::Indexed),
        "24bit" => Some(Colors::Full),
        _ => None,
    };
    if let Some(forced) = named(&setting) {
        forced
    } else if !values::boolean(&setting).unwrap_or(is_welcome) {
        Colors::Off
    } else if let Some(colors) = setting.strip_prefix("auto-").and_then(named) {
        colors
    } else if matches!(env::var("COLORTERM").as_deref(), Ok("truecolor" | "24bit")) {
        Colors::Full
    } else {
        Colors::Indexed
    }
}

/// Ends the pager's input, and waits until the user has left it.
pub fn wait_for_pager() {
    if let Some(mut pager) = PAGER.lock().ok().and_then(|mut slot| slot.take())
        && let Ok(nowhere) = std::fs::File::create("/dev/null")
        && dup2_stdout(&nowhere).and(dup2_stderr(&nowhere)).is_ok()
    {
        let _ = pager.wait();
    }
}
