//! `--verify`.

pub fn run(_: &crate::options::Options) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("--verify is not available yet")
}
