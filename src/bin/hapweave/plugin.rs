//! `--plugin` and the `plugin` command.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use hapweave::{Error, Result, jobs, plugin::Plugin};

use crate::{Run, examples};

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Test whether each method of a plugin keeps its contract
    #[command(after_help = examples::PLUGIN)]
    Check {
        /// The shared library
        path: PathBuf,
    },
}

fn load(path: &Path) -> Result<Plugin> {
    // SAFETY: the user named this library in order to run it.
    unsafe { Plugin::load(path) }
}

impl Run<'_> {
    pub fn load_plugins(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.protect_from_output(paths)?;
        paths.iter().try_for_each(|path| self.registry.add_plugin(&load(path)?))
    }

    pub fn plugin(&self, PluginCommand::Check { path }: &PluginCommand) -> Result<()> {
        self.protect_from_output(std::slice::from_ref(path))?;
        let plugin = load(path)?;
        let checked = jobs::check_plugin(&plugin, &self.params, &self.context)?;
        self.print(|| Ok(checked.table()))?;
        let (name, all) = (format!("plugin {} {}", plugin.name, plugin.version), checked.0.len());
        match checked.failures().count() {
            0 => {
                self.terminal.note(&format!("{name} passes all {all} checks"));
                Ok(())
            }
            failed => Err(Error::plugin(format!("{name} fails {failed} of {all} checks"))),
        }
    }
}
