//! Counts the entries of a journal directory through the Rust API.

fn main() -> journalkit::Result<()> {
    let directory = std::env::args_os().nth(1).expect("a directory");
    let mut reader = journalkit::DirectoryReader::open(directory)?;
    let mut entries = 0;
    while reader.next()? {
        entries += 1;
    }
    println!("{entries} entries through Rust");
    Ok(())
}
