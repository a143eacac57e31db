//! How values are shown.

use std::borrow::Cow;
use std::cell::RefCell;

use foldhash::HashMap;

use super::Function;
use super::boots::Boots;
use super::sources::Files;

/// Each list is by number, with `-` for a number that has no name.
const PRIORITIES: &str = "panic alert critical error warning notice info debug";
const SYSLOG_PRIORITIES: &str = "emerg alert crit err warn";
const FACILITIES: &str = "kern user mail daemon auth syslog lpr news uucp cron authpriv ftp - - - -
    local0 local1 local2 local3 local4 local5 local6 local7";
const ERRNOS: &str = "
    - EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT
    ENOTBLK EBUSY EEXIST EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG
    ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM ERANGE EDEADLK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY
    ELOOP - ENOMSG EIDRM ECHRNG EL2NSYNC EL3HLT EL3RST ELNRNG EUNATCH ENOCSI EL2HLT EBADE EBADR
    EXFULL ENOANO EBADRQC EBADSLT - EBFONT ENOSTR ENODATA ETIME ENOSR ENONET ENOPKG EREMOTE
    ENOLINK EADV ESRMNT ECOMM EPROTO EMULTIHOP EDOTDOT EBADMSG EOVERFLOW ENOTUNIQ EBADFD EREMCHG
    ELIBACC ELIBBAD ELIBSCN ELIBMAX ELIBEXEC EILSEQ ERESTART ESTRPIPE EUSERS ENOTSOCK EDESTADDRREQ
    EMSGSIZE EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT ESOCKTNOSUPPORT EOPNOTSUPP EPFNOSUPPORT
    EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL ENETDOWN ENETUNREACH ENETRESET ECONNABORTED ECONNRESET
    ENOBUFS EISCONN ENOTCONN ESHUTDOWN ETOOMANYREFS ETIMEDOUT ECONNREFUSED EHOSTDOWN EHOSTUNREACH
    EALREADY EINPROGRESS ESTALE EUCLEAN ENOTNAM ENAVAIL EISNAM EREMOTEIO EDQUOT ENOMEDIUM
    EMEDIUMTYPE ECANCELED ENOKEY EKEYEXPIRED EKEYREVOKED EKEYREJECTED EOWNERDEAD ENOTRECOVERABLE
    ERFKILL EHWPOISON";
const CAPABILITIES: &str = "
    CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
    NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO
    SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME
    SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG
    WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE";
/// Well-known messages: an ID and a label on each line.
const MESSAGE_IDS: &str = include_str!("message_ids.txt");

/// Where a value is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the table.
    Cell,
    /// As a facet's option or a histogram's dimension.
    Label,
}

/// Given a field, one of its values and a place, says what to show; `None` for the usual.
pub type Presenter = dyn Fn(&str, &[u8], Place) -> Option<String> + Send + Sync;

fn name_in(list: &'static str, number: &str) -> Option<&'static str> {
    let name = list.split_ascii_whitespace().nth(number.parse().ok()?);
    name.filter(|&name| name != "-")
}

/// The stored value that a selection stands for: priorities may be given by name.
pub(super) fn raw_value(field: &str, value: &str) -> String {
    let lists = [PRIORITIES, SYSLOG_PRIORITIES, "emergency"];
    let number_in = |list: &str| {
        list.split(' ')
            .position(|it| it.eq_ignore_ascii_case(value))
    };
    let number = lists
        .into_iter()
        .filter(|_| field == "PRIORITY")
        .find_map(number_in);
    number.map_or_else(|| value.to_owned(), |number| number.to_string())
}

pub(super) fn priority(value: &[u8]) -> Option<u8> {
    str::from_utf8(value).ok()?.parse().ok()
}

/// A time in UTC, with this many decimals.
pub(super) fn date(microseconds: u64, decimals: usize) -> Option<String> {
    let time = jiff::Timestamp::from_microsecond(microseconds.try_into().ok()?).ok()?;
    Some(format!("{time:.decimals$}"))
}

fn capabilities(mask: &str) -> Option<String> {
    let is_number = mask.starts_with(|first: char| first.is_ascii_digit());
    let bits = u64::from_str_radix(mask, 16).ok().filter(|_| is_number)?;
    let names = CAPABILITIES.split_ascii_whitespace().enumerate();
    let held = names.filter_map(|(bit, name)| (bits >> bit & 1 != 0).then_some(name));
    Some(held.collect::<Vec<_>>().join(" | ")).filter(|names| !names.is_empty())
}

/// Shows the values of one response, and remembers what it had to look up.
pub(super) struct Presentation<'a> {
    function: &'a Function,
    boots: RefCell<Boots<'a>>,
    /// By whether it is a group, and its number.
    accounts: RefCell<HashMap<(bool, u32), Option<String>>>,
}

impl<'a> Presentation<'a> {
    pub fn new(function: &'a Function, files: &'a Files) -> Self {
        Self {
            function,
            boots: Boots::new(files).into(),
            accounts: RefCell::default(),
        }
    }

    pub fn show<'v>(&self, field: &str, value: &'v [u8], place: Place) -> Cow<'v, str> {
        let presenter = self.function.presenter.as_ref();
        if let Some(shown) = presenter.and_then(|presenter| presenter(field, value, place)) {
            return shown.into();
        }
        let raw = String::from_utf8_lossy(value);
        self.explain(field, &raw, place).unwrap_or(raw)
    }

    fn explain(&self, field: &str, raw: &str, place: Place) -> Option<Cow<'static, str>> {
        let beside = |meaning: &str| format!("{raw} ({meaning})");
        Some(match (field, place) {
            ("PRIORITY", _) => name_in(PRIORITIES, raw)?.into(),
            ("SYSLOG_FACILITY", _) => name_in(FACILITIES, raw)?.into(),
            ("ERRNO", _) => beside(name_in(ERRNOS, raw)?).into(),
            ("MESSAGE_ID", Place::Cell) => beside(&self.explain(field, raw, Place::Label)?).into(),
            ("MESSAGE_ID", Place::Label) => {
                let label = |line: &'static str| line.strip_prefix(raw)?.strip_prefix(' ');
                MESSAGE_IDS
                    .lines()
                    .filter(|_| raw.len() == 32)
                    .find_map(label)?
                    .into()
            }
            ("_BOOT_ID", Place::Cell) => {
                (beside(&self.explain(field, raw, Place::Label)?) + "  ").into()
            }
            ("_BOOT_ID", Place::Label) => {
                date(self.boots.borrow_mut().start_of(raw.as_bytes())?, 0)?.into()
            }
            ("_CAP_EFFECTIVE", _) => beside(&capabilities(raw)?).into(),
            ("_SOURCE_REALTIME_TIMESTAMP", _) => {
                beside(&date(raw.parse().ok().filter(|&time| time != 0)?, 6)?).into()
            }
            ("_GID" | "OBJECT_GID", _) => self.account(true, raw)?.into(),
            ("_UID" | "_SYSTEMD_OWNER_UID" | "_AUDIT_LOGINUID", _)
            | ("OBJECT_UID" | "OBJECT_SYSTEMD_OWNER_UID" | "OBJECT_AUDIT_LOGINUID", _) => {
                self.account(false, raw)?.into()
            }
            _ => return None,
        })
    }

    fn account(&self, is_group: bool, number: &str) -> Option<String> {
        let number = number
            .parse()
            .ok()
            .filter(|_| self.function.resolves_accounts)?;
        let look_up = || {
            let name = match is_group {
                true => uzers::get_group_by_gid(number)?.name().to_owned(),
                false => uzers::get_user_by_uid(number)?.name().to_owned(),
            };
            name.into_string().ok()
        };
        let mut accounts = self.accounts.borrow_mut();
        accounts
            .entry((is_group, number))
            .or_insert_with(look_up)
            .clone()
    }
}
