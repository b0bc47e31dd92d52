//! Progress, warnings and Ctrl-C on the terminal.

use std::{
    fmt::Display,
    io::Write,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use hapweave::Observer;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The exit status that shells give a program stopped by Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// The bar is redrawn this often, and a job that is over sooner shows none.
const REDRAW: Duration = Duration::from_millis(200);

/// Prints a line on standard error. That may be a closed pipe or a full disk, which must not end the job.
pub fn say(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}

#[derive(Clone)]
pub struct Terminal {
    bar: ProgressBar,
    quiet: bool,
    drawn: Arc<Mutex<Instant>>,
    interrupted: Arc<AtomicBool>,
}

impl Terminal {
    pub fn new(quiet: bool) -> Self {
        // Past a limit on the size of files, a write is to fail as on a full disk, and not to kill.
        #[cfg(unix)]
        let _ = nix::sys::signal::SigSet::from(nix::sys::signal::SIGXFSZ).thread_block();
        let interrupted = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&interrupted);
        // The first signal stops the job, which removes its partial output. A job that is waiting
        // on a pipe cannot notice, so it is ended after a while. Without a handler, a signal simply kills.
        let _ = ctrlc::set_handler(move || {
            flag.store(true, Relaxed);
            std::thread::sleep(Duration::from_secs(3));
            std::process::exit(INTERRUPTED.into());
        });
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        Self {
            bar: bar.with_finish(ProgressFinish::AndClear),
            quiet,
            drawn: Arc::new(Mutex::new(Instant::now())),
            interrupted,
        }
    }

    /// Takes the bar off the screen for good.
    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Prints a line about the run, unless told to be quiet.
    pub fn note(&self, message: &str) {
        if !self.quiet {
            self.bar.suspend(|| say(message));
        }
    }
}

impl Observer for Terminal {
    fn progress(&self, stage: &str, done: u64, total: u64) {
        let Some(mut drawn) = self.drawn.lock().ok().filter(|drawn| drawn.elapsed() >= REDRAW)
        else {
            return;
        };
        *drawn = Instant::now();
        let template = if total == 0 {
            "{msg:12} {spinner} {elapsed}"
        } else {
            "{msg:12} {wide_bar} {percent:>3}% {elapsed}"
        };
        self.bar
            .set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        self.bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
        self.bar.set_message(stage.to_owned());
    }

    fn warning(&self, message: &str) {
        self.bar.suspend(|| say(format_args!("warning: {message}")));
    }

    fn cancelled(&self) -> bool {
        self.interrupted.load(Relaxed)
    }
}
