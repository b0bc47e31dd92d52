//! What every job does with its arguments and its outputs.

use std::{cell::RefCell, ptr};

#[cfg(feature = "io")]
use hapweave::io::{Output, TableWriter};
use hapweave::{
    Context, Params, Registry, Result, Table,
    ffi::{self, hpw_status},
};
use libc::c_char;

use crate::{
    context::{context_from, hpw_context},
    error::{create, hpw_error},
    items::{HPW_MEMORY, HPW_PATH, Items, Slot, hpw_item, output},
    result::hpw_result,
};

/// The "output" of a job that makes one table.
pub(crate) const TABLE_OUTPUT: Slot = output("output", &[HPW_PATH, HPW_MEMORY]).repeated();

/// The checked arguments of one call.
pub struct Job<'a> {
    pub items: Items<'a>,
    pub params: Params,
    pub registry: Registry,
    pub context: Context,
    #[cfg_attr(not(feature = "io"), expect(dead_code))]
    pub chromosomes: Option<hapweave::data::ChromosomeNames>,
    /// Complete files, which take their names once the whole job has succeeded.
    #[cfg(feature = "io")]
    staged: RefCell<Vec<Output>>,
    result: RefCell<hpw_result>,
}

/// The arguments that every job has, as C gave them.
pub type Arguments = (*const hpw_item, *const c_char, *const hpw_context);

impl Job<'_> {
    /// # Safety
    /// Each pointer is null or valid as the header describes, for as long as the job lives.
    pub unsafe fn new(slots: &[Slot], (items, params, context): Arguments) -> Result<Self> {
        // SAFETY: by this function's contract.
        let (items, json, (context, registry)) = unsafe {
            (
                Items::new(items, slots)?,
                ffi::optional_text(params, "params")?,
                context_from(context)?,
            )
        };
        let chromosomes = items.table("chromosomes").map(crate::genotypes::chromosome_names);
        Ok(Self {
            chromosomes: chromosomes.transpose().map_err(|error| error.at("chromosomes"))?,
            items,
            params: json
                .filter(|json| !json.is_empty())
                .map_or(Ok(Params::new()), Params::from_json)?,
            registry,
            context,
            #[cfg(feature = "io")]
            staged: RefCell::default(),
            result: hpw_result::new().into(),
        })
    }

    /// The result so far, to add to.
    pub fn result(&self) -> std::cell::RefMut<'_, hpw_result> {
        self.result.borrow_mut()
    }

    /// Opens the files of an output that is a table, so that a wrong path fails before the work.
    #[cfg_attr(not(feature = "io"), expect(unused_variables))]
    pub fn table_files(&self, item: &str) -> Result<TableOutput<'_>> {
        Ok(TableOutput {
            job: self,
            kept_as: None,
            #[cfg(feature = "io")]
            files: self.items.paths(item).map(TableWriter::create).collect::<Result<_>>()?,
        })
    }

    /// As [`table_files`](Self::table_files), and the table is in the result, as `name`, if an item asks for that or if it is `by_default`.
    pub fn table_output(
        &self,
        item: &str,
        name: &'static str,
        by_default: bool,
    ) -> Result<TableOutput<'_>> {
        let kept = if by_default { self.items.keeps(item) } else { self.items.asks(item) };
        Ok(TableOutput { kept_as: kept.then_some(name), ..self.table_files(item)? })
    }

    /// Runs a job whose "output" is one table.
    pub fn one_table(
        &self,
        name: &'static str,
        make: impl FnOnce() -> Result<Table>,
    ) -> Result<()> {
        self.table_output("output", name, true)?.put(make)
    }

    /// Leaves a complete file to take its name when the job has succeeded.
    #[cfg(feature = "io")]
    pub fn stage(&self, output: Output) {
        self.staged.borrow_mut().push(output);
    }
}

/// The places where a table is wanted, which may be none.
pub struct TableOutput<'a> {
    job: &'a Job<'a>,
    kept_as: Option<&'static str>,
    #[cfg(feature = "io")]
    files: Vec<TableWriter>,
}

impl TableOutput<'_> {
    /// Writes a table too large to hold to the files. `part` makes some of its `rows`.
    #[cfg_attr(not(feature = "io"), allow(unused_variables))]
    pub fn put_parts(
        self,
        rows: usize,
        part: impl Fn(std::ops::Range<usize>) -> Table + Sync,
    ) -> Result<()> {
        #[cfg(feature = "io")]
        for file in self.files {
            self.job.stage(file.stage_parts(rows, &part, &self.job.context)?);
        }
        Ok(())
    }

    pub fn put(self, make: impl FnOnce() -> Result<Table>) -> Result<()> {
        #[cfg(feature = "io")]
        let to_files = !self.files.is_empty();
        #[cfg(not(feature = "io"))]
        let to_files = false;
        if !to_files && self.kept_as.is_none() {
            return Ok(());
        }
        let table = make()?;
        #[cfg(feature = "io")]
        for file in self.files {
            self.job.stage(file.stage(&table)?);
        }
        if let Some(name) = self.kept_as {
            self.job.result().add_table(name, table);
        }
        Ok(())
    }
}

/// Runs the body of a job. A null `out` drops the result.
///
/// # Safety
/// Each pointer is null or valid as the header describes.
pub unsafe fn run(
    slots: &[Slot],
    arguments: Arguments,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
    body: impl FnOnce(&Job) -> Result<()>,
) -> hpw_status {
    let mut unwanted = ptr::null_mut();
    // SAFETY: by this function's contract.
    unsafe {
        let status = create(if out.is_null() { &mut unwanted } else { out }, error, || {
            let job = Job::new(slots, arguments)?;
            body(&job)?;
            #[cfg(feature = "io")]
            job.staged.into_inner().into_iter().try_for_each(Output::commit)?;
            Ok(job.result.into_inner())
        });
        crate::error::free(unwanted);
        status
    }
}
