# Genotypes: a matrix with its sites and samples.

site_columns <- c("chrom", "pos", "id", "ref", "alt")

# The ids of a result's sites, or chrom:pos:ref:alt where they have none.
site_names <- function(sites) call_shim(C_site_names, as.list(sites)[site_columns])

haplotype_names <- function(samples) paste0(rep(samples, each = 2), c("_1", "_2"))

named <- function(values, rows, columns) {
  dimnames(values) <- list(rows, columns)
  values
}

# The names that other packages give the columns of sites. snpStats counts allele.2.
site_aliases <- c(
  chr = "chrom", chromosome = "chrom", seqnames = "chrom", position = "pos", bp = "pos",
  snp = "id", snp.name = "id", snp.names = "id", allele.1 = "ref", allele.2 = "alt"
)

standard_names <- function(names) {
  lower <- tolower(names)
  standard <- ifelse(lower %in% site_columns, lower, site_aliases[lower])
  # A column that has the name itself wins over an alias.
  is_taken <- !lower %in% site_columns & (standard %in% lower | duplicated(standard))
  ifelse(is.na(standard) | is_taken, names, standard)
}

# Positions may have been read as text, a factor or an integer64.
positions_of <- function(column) {
  column <- plain_column(column)
  if (is.character(column)) utils::type.convert(column, as.is = TRUE) else column
}

site_table <- function(sites, ids) {
  if (is.vector(sites, "numeric")) sites <- data.frame(chrom = rep("1", length(sites)), pos = sites)
  if (!is.data.frame(sites)) {
    refuse("a matrix needs `sites`: a data frame of chrom, pos, ref and alt, or the positions")
  }
  sites <- stats::setNames(as.data.frame(sites), standard_names(names(sites)))
  if (!all(c("chrom", "pos") %in% names(sites))) refuse("`sites` needs the columns chrom and pos")
  sites$pos <- positions_of(sites$pos)
  if (length(ids) == nrow(sites)) {
    known <- if (is.null(sites[["id"]])) own_row_names(sites) else sites$id
    require_same_order(ids, known, "`sites` and the matrix", "rows")
    if (is.null(sites[["id"]])) sites$id <- ids
  }
  sites
}

# Names need not agree, but one that stands in another place means that rows are mixed up.
require_same_order <- function(names, others, what, places = "places") {
  if (identical(names, others) || length(names) != length(others)) {
    return(invisible())
  }
  differs <- which(names != others & others != ".")
  moved <- differs[names[differs] %in% others[differs]]
  if (length(moved) > 0) refuse(what, " have ", names[moved[1]], " in other ", places)
}

# The two haplotypes of a sample have its name, or that with endings such as _1 and _2.
# NULL if these are not such names.
paired_names <- function(names) {
  first <- names[c(TRUE, FALSE)]
  second <- names[c(FALSE, TRUE)]
  stem <- function(own) sub("[._-]?(hap)?[012AaBb]$", "", own)
  if (identical(first, second)) {
    first
  } else if (identical(stem(first), stem(second)) && all(nzchar(stem(first)))) {
    stem(first)
  }
}

samples_of_haplotypes <- function(names) {
  samples <- paired_names(names)
  if (is.null(names) || !is.null(samples)) {
    return(samples)
  }
  stems <- sub("[._-](hap)?[012AaBb]$", "", names)
  if (all(stems != names) && all(table(stems) == 2)) {
    refuse("the two haplotypes of each sample must be adjacent")
  }
  paste(names[c(TRUE, FALSE)], names[c(FALSE, TRUE)], sep = "/")
}

new_genotypes <- function(values, sites, samples, phased, transposed = FALSE, haploid = NULL) {
  structure(
    list(values = values, sites = sites, samples = samples, phased = phased,
         transposed = transposed, haploid = if (any(haploid)) haploid),
    class = "hpw_genotypes"
  )
}

is_plink_list <- function(x) is.list(x) && !is.data.frame(x) && is_snp_matrix(x[["genotypes"]])

# The shape and names of a matrix, with its sites or markers as the rows.
labels_of <- function(values, transposed = is_snp_matrix(values)) {
  axes <- if (transposed) 2:1 else 1:2
  labels <- dimnames(values)[axes]
  list(shape = dim(values)[axes], rows = labels[[1]], columns = labels[[2]])
}

sample_names <- function(samples, labels, phased) {
  columns <- labels$shape[2]
  if (phased && columns %% 2 == 1) refuse("haplotypes come in pairs, but there are ", columns)
  count <- columns %/% (1 + phased)
  if (is.null(samples)) {
    samples <- if (phased) samples_of_haplotypes(labels$columns) else labels$columns
  }
  if (is.null(samples)) samples <- paste0("sample", seq_len(count))
  if (!is.atomic(samples) || length(samples) != count) refuse("`samples` must be ", count, " names")
  samples <- as_names(samples)
  own <- if (phased) paired_names(labels$columns) else labels$columns
  require_same_order(own, samples, "`samples` and the matrix")
  samples
}

# Results that hold genotypes together with their sites.
has_own_sites <- function(x) is_plink_list(x) || inherits(x, "hpw_calls")

own_sites <- function(x) {
  if (is_plink_list(x)) {
    return(x$map)
  }
  sites <- in_memory(x, "marker_report")[c("chrom", "pos", "snp", "allele_a", "allele_b")]
  stats::setNames(sites, site_columns)
}

hpw_genotypes <- function(x, sites = NULL, samples = NULL, phased = FALSE, transposed = FALSE,
                          haploid = NULL) {
  if (has_own_sites(x)) {
    if (is.null(sites)) sites <- own_sites(x)
    if (is.null(haploid) && inherits(x, "hpw_calls")) haploid <- haploid_of_calls(x)
    x <- x$genotypes
  }
  x <- matrix_item(x, "x")
  phased <- flag(phased, "phased")
  if (phased && is_snp_matrix(x)) refuse("a SnpMatrix has no phase")
  transposed <- flag(transposed, "transposed") || is_snp_matrix(x)
  labels <- labels_of(x, transposed)
  sites <- site_table(sites, labels$rows)
  if (nrow(sites) != labels$shape[1]) {
    hint <- if (nrow(sites) == labels$shape[2]) "; see `transposed` in ?hpw_genotypes"
    refuse("the matrix has ", labels$shape[1], " sites, but `sites` has ", nrow(sites), hint)
  }
  samples <- sample_names(samples, labels, phased)
  if (is.null(haploid) && inherits(x, "XSnpMatrix")) haploid <- !unname(x@diploid)
  haploid <- haploid_marks(haploid, nrow(sites), samples)
  new_genotypes(x, sites, samples, phased, transposed, haploid)
}

from_haplotypes <- function(result, samples, phased = TRUE, has_haploids = FALSE) {
  haploid <- if (has_haploids) haploid_calls(result$haplotypes)
  values <- if (phased) result$haplotypes else call_shim(C_pair_sums, result$haplotypes)
  columns <- if (phased) haplotype_names(samples) else samples
  values <- named(values, site_names(result$sites), columns)
  new_genotypes(values, result$sites, samples, phased, haploid = haploid)
}

hpw_file <- function(path, manifest = NULL, reference = NULL, chromosomes = NULL) {
  if (is.null(path_item(path, "path"))) refuse("`path` is needed")
  if (!is.null(chromosomes)) {
    if (!is.character(chromosomes) || is.null(names(chromosomes))) {
      refuse("`chromosomes` must be named text, such as c(\"23\" = \"X\")")
    }
    chromosomes <- list(chrom = names(chromosomes), name = chromosomes)
  }
  items <- list(
    manifest = path_item(manifest, "manifest"), reference = path_item(reference, "reference"),
    chromosomes = chromosomes
  )
  structure(path, items = without_nulls(items))
}

hpw_read_genotypes <- function(file, threads = NULL) {
  result <- run("read_genotypes", list(genotypes = path_item(file, "file")), threads = threads)
  about <- result$summary
  from_haplotypes(result, result$samples$sample, about$phased == 1, about$haploid == 1)
}

# The sites of `model` that the rows of a matrix are named after.
sites_named <- function(x, model, name) {
  if (is_snp_matrix(x)) {
    refuse("a SnpMatrix does not say which allele it counts, so it needs its `sites`")
  }
  if (is.null(rownames(x))) refuse("`", name, "` needs `sites`, or the model's sites as row names")
  sites <- hpw_sites(model)
  known <- site_names(sites)
  rows <- match(rownames(x), known)
  unclear <- is.na(rows) | rownames(x) %in% known[duplicated(known)]
  if (any(unclear)) {
    refuse(rownames(x)[unclear][1], " is not the name of one site of the model; give `sites`")
  }
  sites[rows, ]
}

# A path, genotypes, or a bare matrix, whose phase is `usually_phased` unless it is given.
genotypes_item <- function(x, name, sites = NULL, phased = NULL, usually_phased = FALSE,
                           model = NULL) {
  is_bare <- any(is.matrix(x), is.data.frame(x), has_own_sites(x))
  if (!is_bare && !(is.null(sites) && is.null(phased))) {
    refuse("`sites` and `phased` describe a matrix, which `", name, "` is not")
  }
  if (is_bare) {
    x <- bare_genotypes(x, name, sites, phased, usually_phased, model)
  } else if (is.null(x) || is.character(x)) {
    return(path_item(x, name))
  } else if (!inherits(x, "hpw_genotypes")) {
    refuse("`", name, "` must be the path of a file, a matrix, or made by hpw_genotypes()")
  }
  item <- unclass(x)
  item$sites <- columns_of(as.list(x$sites)[intersect(site_columns, names(x$sites))])
  item$samples <- list(sample = x$samples)
  structure(item, class = "genotypes_item")
}

bare_genotypes <- function(x, name, sites, phased, usually_phased, model) {
  if (has_own_sites(x)) {
    return(hpw_genotypes(x, sites, phased = isTRUE(phased)))
  }
  x <- matrix_item(x, name)
  if (is.null(sites) && !is.null(model)) sites <- sites_named(x, model, name)
  if (is.null(phased)) phased <- assumed_phase(x, name, sites, usually_phased)
  hpw_genotypes(x, sites, phased = phased)
}

assumed_phase <- function(x, name, sites, usually_phased) {
  if (is_snp_matrix(x)) {
    return(FALSE)
  }
  # Among haplotypes, a 2 needs a second ALT allele. The first values nearly always settle that.
  if (usually_phased && any(x[seq_len(min(length(x), 1e5))] == 2, na.rm = TRUE)) {
    return(any(grepl(",", site_table(sites, NULL)[["alt"]], fixed = TRUE)))
  }
  # Haplotypes would pass for the counts of twice as many samples, and counts with no 2 for half.
  is_unclear <- if (usually_phased) {
    # A matrix of the wrong shape has a better message coming.
    all(nrow(x) == NROW(sites), ncol(x) %% 2 == 0) && are_sample_names(colnames(x))
  } else {
    is.raw(x) || max(x, 0L, na.rm = TRUE) < 2
  }
  if (is_unclear) {
    refuse("`", name, "` could be haplotypes or counts of ALT; say which with `phased`, as in ",
           "hpw_genotypes(x, sites, phased = TRUE)")
  }
  usually_phased
}

# Whether columns have names that neither come in pairs nor merely count, as V1, V2 and so on do.
are_sample_names <- function(names) {
  numbers <- strtoi(sub("^[^0-9]*", "", names), 10)
  length(names) > 0 && is.null(paired_names(names)) && !isTRUE(all(diff(numbers) == 1))
}

dim.hpw_genotypes <- function(x) c(nrow(x$sites), length(x$samples))

dimnames.hpw_genotypes <- function(x) {
  rows <- labels_of(x$values, x$transposed)$rows
  list(if (is.null(rows)) x$sites[["id"]] else rows, x$samples)
}

decoded <- function(values) {
  if (!is.raw(values)) {
    return(values)
  }
  numbers <- if (is_snp_matrix(values)) c(NA, 0:2) else c(0:254, NA)
  codes <- as.integer(values) + 1L
  if (max(codes, 0L) > length(numbers)) refuse("the SnpMatrix has uncertain genotypes")
  array(numbers[codes], dim(values), dimnames(values))
}

as.matrix.hpw_genotypes <- function(x, type = c("counts", "haplotypes"), ...) {
  type <- match.arg(type)
  if (type == "haplotypes" && !x$phased) refuse("these genotypes are not phased")
  values <- decoded(x$values)
  if (x$transposed) values <- t(values)
  if (x$phased && type == "counts") {
    is_alternate <- function(columns) values[, columns, drop = FALSE] > 0
    first <- is_alternate(c(TRUE, FALSE))
    values <- first + replace(is_alternate(c(FALSE, TRUE)), x$haploid, first[x$haploid])
  }
  named(values, rownames(x), if (type == "counts") x$samples else haplotype_names(x$samples))
}

# The places that an index of any usual kind picks among `count` things with these names.
picked <- function(index, count, names, what) {
  places <- if (is.character(index) || is.factor(index)) {
    shared <- intersect(index, names[duplicated(names)])
    if (length(shared) > 0) refuse("more than one ", what, " is ", shared[1])
    match(index, names)
  } else {
    seq_len(count)[index]
  }
  if (anyNA(places)) refuse("there is no such ", what, ": ", index[is.na(places)][1])
  places
}

picked_sites <- function(x, index) {
  if (is.data.frame(index)) {
    index <- site_table(index, NULL)
    shared <- Reduce(intersect, list(c("chrom", "pos", "ref", "alt"), names(index), names(x$sites)))
    key <- function(sites) do.call(paste, lapply(sites[shared], as_names))
    known <- key(x$sites)
    # A file may repeat a variant, alleles and all. The first then stands for it.
    if ("alt" %in% shared) known[duplicated(known)] <- NA
    return(picked(key(index), nrow(x), known, "site"))
  }
  is_by_id <- is.numeric(index) || is.logical(index) || all(index %in% x$sites[["id"]])
  picked(index, nrow(x), if (is_by_id) x$sites[["id"]] else rownames(x), "site")
}

`[.hpw_genotypes` <- function(x, i, j, drop = FALSE) {
  if (nargs() + missing(drop) != 4) refuse("give both sites and samples, as in x[i, j] or x[i, ]")
  rows <- if (missing(i)) seq_len(nrow(x)) else picked_sites(x, i)
  kept <- if (missing(j)) seq_len(ncol(x)) else picked(j, ncol(x), x$samples, "sample")
  columns <- if (x$phased) rep(2 * kept, each = 2) - 1:0 else kept
  values <- if (x$transposed) {
    x$values[columns, rows, drop = FALSE]
  } else {
    x$values[rows, columns, drop = FALSE]
  }
  new_genotypes(values, x$sites[rows, , drop = FALSE], x$samples[kept], x$phased, x$transposed,
                x$haploid[rows, kept, drop = FALSE])
}

print.hpw_genotypes <- function(x, ...) {
  cat(if (x$phased) "Phased" else "Unphased", "genotypes of", counted(ncol(x), "sample"), "at",
      paste0(counted(nrow(x), "site"), "\n"))
  print_head(x$sites, ...)
  invisible(x)
}
