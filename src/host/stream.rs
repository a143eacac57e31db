//! Streams: sockets on which journald makes an entry of each line.

use std::ffi::OsStr;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::net::{SocketAddrUnix, SocketType};

use crate::{Error, Result};

/// What leaves room in a file name for a machine ID and a dot.
const MAX_NAMESPACE_LENGTH: usize = 222;

/// How journald should treat the lines of a stream.
///
/// ```no_run
/// use std::io::Write;
/// let stream = journalkit::host::Stream { identifier: b"backup", ..Default::default() };
/// writeln!(stream.connect()?, "Backup finished")?;
/// # Ok::<(), journalkit::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Stream<'a> {
    /// The entries' `SYSLOG_IDENTIFIER`.
    pub identifier: &'a [u8],
    /// From 0 (emergency) to 7 (debug). The default is 6 (info).
    pub priority: u8,
    /// Whether a line may set its own priority with a prefix such as `<3>`.
    pub level_prefix: bool,
    /// The journal namespace, or `None` for the process's own.
    pub namespace: Option<&'a [u8]>,
}

impl Default for Stream<'_> {
    fn default() -> Self {
        Self {
            identifier: b"",
            priority: 6,
            level_prefix: false,
            namespace: None,
        }
    }
}

impl Stream<'_> {
    /// Opens the stream. Fails with `ENOENT` where no journald runs.
    pub fn connect(&self) -> Result<UnixStream> {
        if self.identifier.contains(&b'\n') {
            return Err(Error::invalid("a stream's identifier must be one line"));
        }
        self.connect_with_any_identifier()
    }

    /// As libsystemd does it: further lines of the identifier are taken for the settings.
    pub(crate) fn connect_with_any_identifier(&self) -> Result<UnixStream> {
        if self.priority > 7 {
            return Err(Error::invalid("a priority must be from 0 to 7"));
        }
        let path = self.socket_path()?;
        let mut stream = connect_to(&path).map_err(|error| error.in_file(&path))?;
        // No unit, and no forwarding to syslog, the kernel log or the console.
        let settings = format!(
            "\n\n{}\n{}\n0\n0\n0\n",
            self.priority,
            u8::from(self.level_prefix)
        );
        stream.write_all(&[self.identifier, settings.as_bytes()].concat())?;
        Ok(stream)
    }

    fn socket_path(&self) -> Result<PathBuf> {
        let suffix = match (self.namespace, super::trusted_variable("LOG_NAMESPACE")) {
            (None, _) => Vec::new(),
            // A service in a namespace has that namespace's sockets mounted at the usual place.
            (Some(name), Some(own)) if name == own.as_bytes() => Vec::new(),
            (Some(_), Some(_)) => {
                return Err(Error::os(
                    libc::EREMOTE,
                    "this process logs to another namespace",
                ));
            }
            (Some(name), None) if is_namespace_name(name) => [b".", name].concat(),
            (Some(_), None) => return Err(Error::invalid("not a valid namespace name")),
        };
        let path = [b"/run/systemd/journal", &suffix[..], b"/stdout"].concat();
        Ok(OsStr::from_bytes(&path).into())
    }
}

fn is_namespace_name(name: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b":_.@-".contains(byte);
    !matches!(name, b"" | b"." | b"..")
        && name.len() <= MAX_NAMESPACE_LENGTH
        && name.iter().all(is_allowed)
}

fn connect_to(path: &Path) -> Result<UnixStream> {
    let socket = super::send::new_socket(SocketType::STREAM)?;
    if let Ok(address) = SocketAddrUnix::new(path) {
        rustix::net::connect(&socket, &address)?;
    } else {
        // A long namespace name does not fit in a socket address.
        let target = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let address = SocketAddrUnix::new(format!("/proc/self/fd/{}", target.as_raw_fd()))?;
        rustix::net::connect(&socket, &address)?;
    }
    let stream = UnixStream::from(socket);
    stream.shutdown(std::net::Shutdown::Read)?;
    Ok(stream)
}
