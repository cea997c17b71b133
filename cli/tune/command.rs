//! Runs the user's command under one plan.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::trial::{self, Compiled};
use crate::cli::files;
use crate::plan::Plan;

pub static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

const POLL: Duration = Duration::from_millis(5);

/// Why a run has given no time.
pub enum Failure {
    Interrupted,
    /// No compiler has reported, so the time would be that of an earlier plan.
    NotRebuilt,
    Other(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Other(format!("could not be run: {error}"))
    }
}

pub struct Run {
    pub time: f64,
    pub compiled: Vec<Compiled>,
    pub took: Duration,
}

pub struct Timer {
    pub command: Vec<OsString>,
    pub timeout: Option<Duration>,
    pub runs: usize,
}

impl Timer {
    /// The command has a process group of its own, so that its children end with it.
    fn execute(&self, folder: &Path) -> Result<ExitStatus, Failure> {
        let quoted = shlex::try_quote(&folder.to_string_lossy()).map_err(io::Error::other)?.into_owned();
        let options = format!("{} --trial {quoted}", std::env::var("EQFLOW_OPTIONS").unwrap_or_default());
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env("EQFLOW_OPTIONS", options.trim_start())
            .process_group(0)
            .stdin(Stdio::null());
        let mut child =
            command.stdout(File::create(folder.join("out"))?).stderr(File::create(folder.join("err"))?).spawn()?;
        let started = Instant::now();
        let outcome = loop {
            match (child.try_wait()?, self.timeout) {
                _ if IS_INTERRUPTED.load(Ordering::Relaxed) => break Err(Failure::Interrupted),
                (Some(status), _) => break Ok(status),
                (None, Some(limit)) if started.elapsed() > limit => {
                    break Err(Failure::Other(format!("hung: it was stopped after {:.0} s", limit.as_secs_f64())));
                }
                (None, _) => std::thread::sleep(POLL),
            }
        };
        if !outcome.as_ref().is_ok_and(ExitStatus::success) {
            // The group may be gone already.
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            child.wait()?;
        }
        outcome
    }

    pub fn run(&mut self, plan: &Plan, lists_bets: bool) -> Result<Run, Failure> {
        let (scratch, started) = (tempfile::TempDir::with_prefix("eqflow-trial-")?, Instant::now());
        let folder = scratch.path();
        std::fs::write(trial::plan_in(folder), plan.text(|_, _| None))?;
        if lists_bets {
            File::create(trial::request_in(folder))?;
        }
        self.runs += 1;
        let status = self.execute(folder)?;
        let (out, err) = (std::fs::read(folder.join("out"))?, std::fs::read(folder.join("err"))?);
        if !status.success() {
            let complaint = String::from_utf8_lossy(&err);
            let last = complaint
                .lines()
                .rfind(|line| !line.trim().is_empty())
                .map_or_else(String::new, |line| format!(": {line}"));
            return Err(Failure::Other(format!("failed ({status}){last}")));
        }
        let time = files::last_number(&out).or_else(|| files::last_number(&err).filter(|_| out.is_empty()));
        let time = time
            .filter(|&time| time > 0.0)
            .ok_or(Failure::Other("printed no time above 0 as its last number".to_owned()))?;
        Ok(Run { time, compiled: trial::reports(folder).ok_or(Failure::NotRebuilt)?, took: started.elapsed() })
    }
}
