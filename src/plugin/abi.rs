//! The plugin interface, from which cbindgen writes `include/hapweave_plugin.h`.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::ffi::hpw_status;

/// A host loads only plugins of its own ABI version. Interfaces are added without changing it.
pub const HPW_PLUGIN_ABI_VERSION: u32 = 1;

/// The revision of `hpw_plugin`, `hpw_haplotype_model`, `hpw_evolutionary_model` and `hpw_caller`
/// that this header describes.
pub const HPW_INTERFACE_REVISION: u32 = 1;

/// The name of the interface whose tables are `hpw_plugin`.
pub const HPW_INTERFACE_PLUGIN: &CStr = c"hapweave.plugin";
/// The name of the interface whose tables are `hpw_haplotype_model`.
pub const HPW_INTERFACE_HAPLOTYPE_MODEL: &CStr = c"hapweave.haplotype-model";
/// The name of the interface whose tables are `hpw_evolutionary_model`.
pub const HPW_INTERFACE_EVOLUTIONARY_MODEL: &CStr = c"hapweave.evolutionary-model";
/// The name of the interface whose tables are `hpw_caller`.
pub const HPW_INTERFACE_CALLER: &CStr = c"hapweave.caller";

/// The type of `hpw_plugin_query`, the one function that a plugin exports.
pub type hpw_query =
    unsafe extern "C" fn(name: *const c_char, revision: u32, index: usize) -> *const c_void;

/// What a plugin says of itself. There is one such table, which it gives at any revision.
#[repr(C)]
pub struct hpw_plugin {
    /// `sizeof(hpw_plugin)`.
    pub struct_size: usize,
    /// `HPW_PLUGIN_ABI_VERSION`.
    pub abi_version: u32,
    /// The name that errors and saved files give.
    pub name: *const c_char,
    /// The plugin's own release, such as "1.2.0".
    pub version: *const c_char,
}

/// One item of a `parallel_for`.
pub type hpw_task = Option<unsafe extern "C" fn(data: *mut c_void, index: usize) -> hpw_status>;

/// What the host lends to one call. Each function takes this struct's own address first, and may
/// be called from the thread of the call and from inside its tasks. Strings are copied.
#[repr(C)]
pub struct hpw_host {
    /// The host's `sizeof(hpw_host)`. Later versions add fields at the end.
    pub struct_size: usize,
    /// The source of all of the call's random choices.
    pub seed: u64,
    /// The method's parameters with their defaults, as a JSON object. Only `fit` of a haplotype
    /// model, `values` and `learn` have any.
    pub params: *const c_char,
    /// Gives how many numbers a parameter holds, and writes the first `capacity` to `out`. A list
    /// holds its entries, `true` is 1 and `false` is 0; text and `null` hold none.
    pub numbers: unsafe extern "C" fn(
        host: *const hpw_host,
        name: *const c_char,
        out: *mut f64,
        capacity: usize,
    ) -> usize,
    /// Gives a parameter that is text, valid for the call, or else NULL.
    pub text: unsafe extern "C" fn(host: *const hpw_host, name: *const c_char) -> *const c_char,
    /// Appends bytes to the output of a function that says it writes some.
    pub write: unsafe extern "C" fn(
        host: *const hpw_host,
        bytes: *const c_void,
        size: usize,
    ) -> hpw_status,
    /// Records why the call fails, and gives `status` back for the call to return.
    pub fail: unsafe extern "C" fn(
        host: *const hpw_host,
        status: hpw_status,
        message: *const c_char,
    ) -> hpw_status,
    /// Sends the user a warning.
    pub warn: unsafe extern "C" fn(host: *const hpw_host, message: *const c_char),
    /// Gives `HPW_ERROR_CANCELLED` if the call should stop and return that. Ask several times a second.
    pub check: unsafe extern "C" fn(host: *const hpw_host) -> hpw_status,
    /// Gives the most tasks that run at once. Results must not depend on it.
    pub threads: unsafe extern "C" fn(host: *const hpw_host) -> usize,
    /// Runs `task` for each index below `count` on the host's threads, and waits for them. After a
    /// failure or a cancellation it starts no more, and gives that status.
    pub parallel_for: unsafe extern "C" fn(
        host: *const hpw_host,
        count: usize,
        task: hpw_task,
        data: *mut c_void,
    ) -> hpw_status,
}

/// A setting that users give by name.
#[repr(C)]
pub struct hpw_parameter {
    /// The key. Jobs and other methods read the same settings, so start it with the method's name.
    pub name: *const c_char,
    /// The default as JSON, such as "2.5", "[1, 2]" or "\"text\"".
    pub default_json: *const c_char,
    /// One line on what it does.
    pub help: *const c_char,
}

/// What every kind of method says of itself.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hpw_method {
    /// The name that selects it: a lower-case letter, then more of those, digits, "-" or "_".
    pub name: *const c_char,
    /// One line on what it is.
    pub summary: *const c_char,
    /// Rises whenever what it saves changes its meaning. Files of a later revision are refused.
    pub revision: u32,
    /// Its parameters; NULL if there are none.
    pub parameters: *const hpw_parameter,
    /// The number of parameters.
    pub parameter_count: usize,
    /// Passed as `method` to its functions.
    pub data: *const c_void,
}

/// Bits with a row a site and a column a haplotype, where 1 is the ALT allele. Column `c` of row
/// `r` is bit `c % 64` of `words[r * ((columns + 63) / 64) + c / 64]`. Spare bits are 0.
#[repr(C)]
pub struct hpw_bits {
    /// The rows, one after another.
    pub words: *const u64,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
}

/// The haplotypes to fit: one chromosome, or a part of X over which no sample changes ploidy.
#[repr(C)]
pub struct hpw_panel {
    /// The chromosome.
    pub chrom: *const c_char,
    /// The number of sites, at least 1. They are in order, and may share a position.
    pub site_count: usize,
    /// The number of haplotypes, at least 1.
    pub haplotype_count: usize,
    /// The number of each haplotype's sample, from 0 up.
    pub owners: *const usize,
    /// The position of each site.
    pub position_bp: *const u32,
    /// The place of each site on the genetic map, or in Mb without one.
    pub position_cm: *const f64,
    /// The number of points of that map; 0 without one.
    pub map_count: usize,
    /// The position of each point.
    pub map_bp: *const f64,
    /// The place of each point.
    pub map_cm: *const f64,
    /// Writes the `count` sites from `first` to `words`, laid out as in `hpw_bits`. A panel may not
    /// fit in memory; ask for a thousand sites or more at a time.
    pub read: unsafe extern "C" fn(
        host: *const hpw_host,
        panel: *const hpw_panel,
        first: usize,
        count: usize,
        words: *mut u64,
    ) -> hpw_status,
}

/// Some of the sites of the fitted panel. A model sums over those that are left out.
#[repr(C)]
pub struct hpw_window {
    /// The panel's alleles, with a row for each of the window's sites.
    pub alleles: hpw_bits,
    /// The number of each site in the panel, rising.
    pub sites: *const usize,
    /// The place of each site, as in `hpw_panel`.
    pub position_cm: *const f64,
}

/// Haplotypes that are known at some of a window's sites.
#[repr(C)]
pub struct hpw_observed {
    /// A row for each observed site, and a column a haplotype.
    pub alleles: hpw_bits,
    /// Of the same shape, and set where an allele is not known after all.
    pub missing: hpw_bits,
    /// The row in the window of each observed site, rising.
    pub sites: *const usize,
}

/// A model of haplotypes, for `fit`, `compare`, `tag`, `predict` and `evaluate`. Every function is required.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hpw_haplotype_model {
    /// `sizeof(hpw_haplotype_model)`.
    pub struct_size: usize,
    /// The name and parameters.
    pub method: hpw_method,
    /// Fits a model, and sets `*model` to it on success.
    pub fit: Option<
        unsafe extern "C" fn(
            method: *const c_void,
            host: *const hpw_host,
            panel: *const hpw_panel,
            model: *mut *mut c_void,
        ) -> hpw_status,
    >,
    /// Restores a model from what `save` wrote under `revision`. The bytes come from a file, so
    /// check them, and check each window's sites against the model.
    pub load: Option<
        unsafe extern "C" fn(
            method: *const c_void,
            host: *const hpw_host,
            state: *const u8,
            size: usize,
            revision: u32,
            model: *mut *mut c_void,
        ) -> hpw_status,
    >,
    /// Writes the model's state, without the panel.
    pub save:
        Option<unsafe extern "C" fn(model: *const c_void, host: *const hpw_host) -> hpw_status>,
    /// Frees a model. It is called once, after the model's last use.
    pub release: Option<unsafe extern "C" fn(model: *mut c_void)>,
    /// Sets `out[h]` to the natural logarithm of the probability of haplotype `h`'s known alleles.
    pub log_likelihoods: Option<
        unsafe extern "C" fn(
            model: *const c_void,
            host: *const hpw_host,
            window: *const hpw_window,
            observed: *const hpw_observed,
            out: *mut f64,
        ) -> hpw_status,
    >,
    /// Sets `out` to the probability of ALT given the known alleles, with a row for each of the
    /// window's `count` sites from `first`, and a column a haplotype.
    pub posteriors: Option<
        unsafe extern "C" fn(
            model: *const c_void,
            host: *const hpw_host,
            window: *const hpw_window,
            observed: *const hpw_observed,
            first: usize,
            count: usize,
            out: *mut f32,
        ) -> hpw_status,
    >,
    /// Draws `count` haplotypes at the window's sites into `words`, which are zeros laid out as in
    /// `hpw_bits`. If `mutations` is 0, it may leave out noise that no other site could predict.
    pub sample: Option<
        unsafe extern "C" fn(
            model: *const c_void,
            host: *const hpw_host,
            window: *const hpw_window,
            count: usize,
            mutations: c_int,
            words: *mut u64,
        ) -> hpw_status,
    >,
}

/// The single-base changes of a codon. Change `3 p + k` puts, at position `p`, the `k`th of the
/// three other bases in the order A, C, G, T.
pub const HPW_CHANGES_PER_CODON: usize = 9;

/// A sense codon in its surroundings, on the coding strand. Bases are 0 to 3 for A, C, G and T.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct hpw_codon {
    /// The three bases.
    pub bases: [u8; 3],
    /// The 5' neighbour of each base, or 4 if unknown.
    pub before: [u8; 3],
    /// The 3' neighbour of each base, or 4 if unknown.
    pub after: [u8; 3],
    /// CpG per base within 150 bases, in steps of 0.02, from 0 to 7.
    pub cpg_level: u8,
    /// The one-letter amino acid.
    pub amino_acid: u8,
    /// The one-letter amino acid after each change, or "*".
    pub changed_amino_acids: [u8; HPW_CHANGES_PER_CODON],
}

/// What an evolutionary model is fitted to. `observed` and `exposure` have an entry for each
/// change of each codon.
#[repr(C)]
pub struct hpw_evidence {
    /// The distinct codons of the input.
    pub codons: *const hpw_codon,
    /// The number of codons.
    pub codon_count: usize,
    /// How often each change was seen; in a mixture, this model's share of that. All may be 0.
    pub observed: *const f64,
    /// `observed` is expected in proportion to this times the likelihood.
    pub exposure: *const f64,
    /// The number of observations that a starting value is worth.
    pub pseudocount: f64,
}

/// A model of coding changes, for `score`. Its state is a list of doubles that the host
/// keeps, saves and passes back. Only `fit` may be NULL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hpw_evolutionary_model {
    /// `sizeof(hpw_evolutionary_model)`.
    pub struct_size: usize,
    /// The name and parameters.
    pub method: hpw_method,
    /// Writes the doubles that the parameters give.
    pub values:
        Option<unsafe extern "C" fn(method: *const c_void, host: *const hpw_host) -> hpw_status>,
    /// Sets `out` to the likelihood of each change of each codon: finite, at least 0, and on any one
    /// scale. `values` may come from a file, so check them, even if there are no codons.
    pub likelihoods: Option<
        unsafe extern "C" fn(
            method: *const c_void,
            host: *const hpw_host,
            values: *const f64,
            value_count: usize,
            codons: *const hpw_codon,
            codon_count: usize,
            out: *mut f64,
        ) -> hpw_status,
    >,
    /// Writes the doubles that best explain `evidence`. `values` are those from before any fitting.
    pub fit: Option<
        unsafe extern "C" fn(
            method: *const c_void,
            host: *const hpw_host,
            values: *const f64,
            value_count: usize,
            evidence: *const hpw_evidence,
        ) -> hpw_status,
    >,
}

/// Clusters lie in the plane of `ln((b + 0.08) / (a + 0.08))` and `ln(a + b + 0.16)`.
pub const HPW_AXES_LOG_RATIO: u32 = 0;
/// Clusters lie in the plane of `a` and `b`.
pub const HPW_AXES_SIGNALS: u32 = 1;
/// Clusters lie in the plane of `sinh(2 (b - a) / (a + b)) / sinh(2)` and `a + b`.
pub const HPW_AXES_CONTRAST: u32 = 2;

/// The place, shape and share of one genotype.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct hpw_cluster {
    /// x and y.
    pub mean: [f32; 2],
    /// xx, xy and yy.
    pub covariance: [f32; 3],
    /// The prior probability of the genotype; 0 if the cluster is absent.
    pub weight: f32,
}

/// The clusters of one marker, which are plotted, reported and saved, and from which the B-allele
/// frequency and log R ratio are worked out. All zeros means none.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct hpw_clusters {
    /// AA, AB and BB.
    pub diploid: [hpw_cluster; 3],
    /// A, an absent cluster, and B.
    pub haploid: [hpw_cluster; 3],
    /// The prior probability that a point belongs to no genotype.
    pub outliers: f32,
}

/// The normalised signals of some markers. An array of points has a row a marker and a column a sample.
#[repr(C)]
pub struct hpw_signals {
    /// The number of markers.
    pub marker_count: usize,
    /// The number of samples.
    pub sample_count: usize,
    /// The number of each marker in the whole assay.
    pub markers: *const usize,
    /// Of each marker: 0 is diploid, 1 is X (haploid in males), 2 is Y and 3 is mitochondrial.
    pub inheritance: *const u8,
    /// Of each sample: 0 is unknown, 1 is male and 2 is female.
    pub sexes: *const u8,
    /// Channel A of each point. A typical `a + b` is 1, and a missing point is NaN in both.
    pub a: *const f32,
    /// Channel B of each point.
    pub b: *const f32,
    /// The alleles' channels over the two others, at each point; NULL with two channels.
    pub signal_to_noise: *const f32,
    /// The known copies of B at each point, or -1; NULL if none is known.
    pub known: *const i8,
    /// Each marker's saved clusters, to apply as they are; NULL if they are to be fitted.
    pub saved: *const hpw_clusters,
}

/// What `learn` fills in.
#[repr(C)]
pub struct hpw_learned {
    /// Passed to `call` and `release`.
    pub trained: *mut c_void,
    /// The least confidence of a call, from 0 to 1, unless the user sets "min_confidence".
    pub min_confidence: f32,
    /// The host's array of a zero for each sample. Set those of samples that are too noisy to call.
    pub failed_samples: *mut u8,
}

/// The host's arrays, which `call` fills in for each point that is not missing.
#[repr(C)]
pub struct hpw_posteriors {
    /// Three for each point, of AA, AB and BB, which add up to 1. In a haploid sample the host
    /// shares AB out between the others.
    pub probabilities: *mut f32,
    /// For each point, the confidence in its likeliest genotype, from 0 to 1.
    pub confidence: *mut f32,
    /// For each marker; they start as zeros.
    pub clusters: *mut hpw_clusters,
}

/// A genotype caller, for `call`. Every function is required.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hpw_caller {
    /// `sizeof(hpw_caller)`.
    pub struct_size: usize,
    /// The name and parameters.
    pub method: hpw_method,
    /// One of `HPW_AXES_*`.
    pub axes: u32,
    /// Learns from markers spread over the assay, and writes whatever it needs, besides the
    /// clusters, to call other samples later. With saved clusters, `state` is what it wrote then,
    /// and comes from a file, so check it.
    pub learn: Option<
        unsafe extern "C" fn(
            method: *const c_void,
            host: *const hpw_host,
            training: *const hpw_signals,
            state: *const u8,
            size: usize,
            out: *mut hpw_learned,
        ) -> hpw_status,
    >,
    /// Calls a block of markers. A marker's result must not depend on the rest of its block.
    pub call: Option<
        unsafe extern "C" fn(
            trained: *const c_void,
            host: *const hpw_host,
            block: *const hpw_signals,
            out: *const hpw_posteriors,
        ) -> hpw_status,
    >,
    /// Frees what a successful `learn` made. It is called once, after its last use.
    pub release: Option<unsafe extern "C" fn(trained: *mut c_void)>,
}
