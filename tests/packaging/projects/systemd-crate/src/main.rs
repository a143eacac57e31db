//! Prints a journal directory through the `systemd` crate, which binds libsystemd.

use systemd::journal::{JournalSeek, OpenDirectoryOptions};

fn main() -> std::io::Result<()> {
    let directory = std::env::args().nth(1).expect("a directory");
    let mut journal = OpenDirectoryOptions::default().open_directory(directory)?;
    while let Some(entry) = journal.next_entry()? {
        println!("{} {entry:?}", journal.cursor()?);
    }
    journal.match_add("PRIORITY", "6")?;
    journal.seek(JournalSeek::Tail)?;
    while journal.previous()? > 0 {
        println!("{:?}", journal.timestamp()?);
    }
    // Not ours: this must still reach the system's library.
    println!("{:?}", systemd::daemon::booted()?);
    Ok(())
}
