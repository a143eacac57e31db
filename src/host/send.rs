//! journald's native protocol: one datagram for each entry.
//!
//! Nothing here allocates or locks unless it fails, so a signal handler may send.

use std::ffi::{CStr, c_char};
use std::fs::File;
use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, Ordering};

use arrayvec::ArrayVec;
use memchr::memchr;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::io::Errno;
use rustix::net::{
    AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketAddrUnix,
    SocketFlags, SocketType, sendmsg_addr, sendto, socket_with, sockopt,
};

const SOCKET: &CStr = c"/run/systemd/journal/socket";
const SEND_BUFFER_SIZE: usize = 8 << 20;
/// Entries up to this size are copied into one buffer, which the kernel takes faster than pieces.
const SMALL_ENTRY: usize = 2048;
const SHORT_PIECE: usize = 256;
/// The kernel's limit on the pieces of one write.
const MAX_PIECES: usize = 1024;
const IDENTIFIER: &[u8] = b"SYSLOG_IDENTIFIER";

/// Sends one entry to journald. Each field is `NAME=value`, and a value may hold any bytes.
///
/// `SYSLOG_IDENTIFIER` defaults to the program's name. Where no journald runs, the entry is
/// dropped and the call succeeds.
///
/// # Errors
///
/// `EINVAL` for no fields, a field without a name or `=`, a newline in a name, or more fields
/// than one write can gather: 510, with a multi-line value counting as two and a half.
///
/// ```no_run
/// journalkit::host::send(["MESSAGE=Backup finished", "PRIORITY=6"].map(str::as_bytes))?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn send<'a, I>(fields: I) -> std::io::Result<()>
where
    I: IntoIterator<Item = &'a [u8], IntoIter: Clone>,
{
    let fields = fields.into_iter();
    let mut datagram = ArrayVec::<u8, SMALL_ENTRY>::new();
    // A first guess, so that a large entry is not searched for newlines twice.
    let mut fits = fields.clone().map(<[u8]>::len).sum::<usize>() < SMALL_ENTRY;
    if fits {
        encode(fields.clone(), |piece| {
            fits = fits && datagram.try_extend_from_slice(piece.bytes()).is_ok();
        })?;
    }
    let sent = if fits {
        send_small(&datagram)
    } else {
        send_large(fields)
    };
    match sent {
        Ok(()) | Err(Errno::NOENT) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}

enum Piece<'a> {
    Borrowed(&'a [u8]),
    Length([u8; 8]),
}

impl Piece<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Length(bytes) => bytes,
        }
    }
}

/// Checks the fields, and passes on the entry's wire form in at most `MAX_PIECES` pieces.
fn encode<'a>(
    fields: impl Iterator<Item = &'a [u8]>,
    mut sink: impl FnMut(Piece<'a>),
) -> Result<(), Errno> {
    use Piece::{Borrowed, Length};
    const NEWLINE: Piece = Borrowed(b"\n");
    let mut count = 0;
    let mut emit = |piece| {
        count += 1;
        if count <= MAX_PIECES {
            sink(piece);
        }
    };
    let mut identified = None;
    for field in fields {
        let Some(equals @ 1..) = field.iter().position(|&byte| byte == b'=') else {
            return Err(Errno::INVAL);
        };
        let (name, value) = (&field[..equals], &field[equals + 1..]);
        *identified.get_or_insert(false) |= name == IDENTIFIER;
        match memchr(b'\n', field) {
            None => emit(Borrowed(field)),
            Some(newline) if newline < equals => return Err(Errno::INVAL),
            Some(_) => {
                let length = Length((value.len() as u64).to_le_bytes());
                [Borrowed(name), NEWLINE, length, Borrowed(value)]
                    .into_iter()
                    .for_each(&mut emit);
            }
        }
        emit(NEWLINE);
    }
    if !identified.ok_or(Errno::INVAL)?
        && let Some(program) = program_name()
    {
        [Borrowed(b"SYSLOG_IDENTIFIER="), Borrowed(program), NEWLINE]
            .into_iter()
            .for_each(emit);
    }
    if count > MAX_PIECES {
        Err(Errno::INVAL)
    } else {
        Ok(())
    }
}

fn send_small(datagram: &[u8]) -> Result<(), Errno> {
    match sendto(
        socket()?,
        datagram,
        SendFlags::NOSIGNAL,
        &SocketAddrUnix::new(SOCKET)?,
    ) {
        Err(errno) if needs_memfd(errno) => send_memfd(&mut [IoSlice::new(datagram)]),
        result => result.map(drop),
    }
}

/// Not inlined, so that small entries do without its large stack frame.
#[inline(never)]
fn send_large<'a>(fields: impl Iterator<Item = &'a [u8]>) -> Result<(), Errno> {
    // The kernel charges for each slice, so short pieces are joined while there is room.
    // The second half of the buffer is enough for the last of those and for every length.
    let mut joined = ArrayVec::<u8, { 2 * SMALL_ENTRY }>::new();
    let mut borrowed = ArrayVec::<(usize, &[u8]), MAX_PIECES>::new();
    encode(fields, |piece| match piece {
        Piece::Borrowed(bytes) if bytes.len() > SHORT_PIECE || joined.len() > SMALL_ENTRY => {
            borrowed.push((joined.len(), bytes));
        }
        _ => joined
            .try_extend_from_slice(piece.bytes())
            .expect("room is kept"),
    })?;
    let mut slices = ArrayVec::<IoSlice, MAX_PIECES>::new();
    let mut start = 0;
    for &(end, bytes) in borrowed.iter().chain(&[(joined.len(), &[][..])]) {
        let parts = [&joined[start..end], bytes];
        slices.extend(
            parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .map(IoSlice::new),
        );
        start = end;
    }
    match send_message(&slices, &mut SendAncillaryBuffer::default()) {
        Err(errno) if needs_memfd(errno) => send_memfd(&mut slices),
        result => result,
    }
}

fn needs_memfd(errno: Errno) -> bool {
    matches!(errno, Errno::MSGSIZE | Errno::NOBUFS | Errno::AGAIN)
}

/// Passes an entry that no datagram can hold as a sealed file.
#[cold]
fn send_memfd(mut slices: &mut [IoSlice]) -> Result<(), Errno> {
    let file = File::from(memfd_create(
        c"journal-data",
        MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING,
    )?);
    while !slices.is_empty() {
        let written = rustix::io::writev(&file, slices)?;
        IoSlice::advance_slices(&mut slices, written);
    }
    fcntl_add_seals(
        &file,
        SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL,
    )?;
    let descriptors = [file.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    send_message(&[], &mut control)
}

fn send_message(slices: &[IoSlice], control: &mut SendAncillaryBuffer) -> Result<(), Errno> {
    let address = SocketAddrUnix::new(SOCKET)?;
    sendmsg_addr(socket()?, &address, slices, control, SendFlags::NOSIGNAL).map(drop)
}

/// The process's one socket. It stays unconnected, so that it outlives a restart of journald.
#[allow(unsafe_code)]
fn socket() -> Result<BorrowedFd<'static>, Errno> {
    // An atomic rather than a lock, which a signal handler or a forked child could find taken.
    static SHARED: AtomicI32 = AtomicI32::new(-1);
    if SHARED.load(Ordering::Acquire) < 0 {
        let fresh = new_socket(SocketType::DGRAM)?;
        if SHARED
            .compare_exchange(-1, fresh.as_raw_fd(), Ordering::AcqRel, Ordering::Acquire)
            .is_ok()
        {
            let _kept_open = fresh.into_raw_fd();
        }
    }
    // SAFETY: set above, and never closed.
    Ok(unsafe { BorrowedFd::borrow_raw(SHARED.load(Ordering::Acquire)) })
}

/// A socket with room for a burst of logging.
pub(super) fn new_socket(kind: SocketType) -> Result<OwnedFd, Errno> {
    let socket = socket_with(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None)?;
    sockopt::set_socket_send_buffer_size(&socket, SEND_BUFFER_SIZE).ok();
    // Only a privileged process may pass the system's limit.
    sockopt::set_socket_send_buffer_size_force(&socket, SEND_BUFFER_SIZE).ok();
    // A daemon that closed its standard streams must not find this socket in their place.
    if socket.as_raw_fd() <= libc::STDERR_FILENO && kind == SocketType::DGRAM {
        return rustix::io::fcntl_dupfd_cloexec(&socket, libc::STDERR_FILENO + 1);
    }
    Ok(socket)
}

/// The program's short name, if it is plain enough to stand in a log line.
#[allow(unsafe_code)]
fn program_name() -> Option<&'static [u8]> {
    unsafe extern "C" {
        static mut program_invocation_short_name: *mut c_char;
    }
    // SAFETY: the C library keeps it NULL or pointing at a string that lasts for the process.
    let name =
        unsafe { CStr::from_ptr(std::ptr::NonNull::new(program_invocation_short_name)?.as_ptr()) }
            .to_bytes();
    let is_plain = |byte: &u8| !byte.is_ascii_control() && !b"\"'\\*?[".contains(byte);
    (!name.is_empty() && name.iter().all(is_plain) && str::from_utf8(name).is_ok()).then_some(name)
}
