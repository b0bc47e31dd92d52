# Filter sets, power and concordance.

# A matrix of copies of B as a table of snp, sample and genotype, which matches by name.
long_calls <- function(values, name) {
  if (any(lengths(dimnames(values)) == 0) || is.null(dimnames(values))) {
    refuse("`", name, "` needs the names of its markers and samples")
  }
  values <- if (is_snp_matrix(values)) t(decoded(values)) else decoded(values)
  data.frame(
    snp = rep(rownames(values), ncol(values)), sample = rep(colnames(values), each = nrow(values)),
    genotype = genotype_words(values, name)
  )
}

genotype_words <- function(copies, name) {
  words <- c("AA", "AB", "BB")[match(copies, 0:2)]
  if (any(is.na(words) & copies >= 0, na.rm = TRUE)) refuse("`", name, "` must hold 0, 1, 2 or NA")
  words
}

# A set of calls as a path, a matrix or a data frame.
call_set <- function(value, name) {
  if (inherits(value, "hpw_calls")) {
    if (is.null(value$output)) value$genotypes else value$output
  } else if (is.data.frame(value)) {
    if (is.numeric(value[["genotype"]])) value$genotype <- genotype_words(value$genotype, name)
    value
  } else if (is.null(value) || is.character(value)) {
    path_item(value, name)
  } else {
    matrix_item(value, name)
  }
}

call_set_item <- function(set, name, keeps_matrix) {
  if (is.matrix(set) && !keeps_matrix) set <- long_calls(set, name)
  if (is.matrix(set)) set else table_item(set, name)
}

# Runs a job on sets of calls. Matrices go as they are if all sets lie alike, or else as tables.
run_on_calls <- function(job, calls, truth, markers, samples, items, params, threads) {
  is_several <- is.character(calls) || is.list(calls) && !is.object(calls)
  if (!is_several) calls <- list(calls)
  if (length(calls) == 0) refuse("`calls` is empty")
  if (is.null(markers) && inherits(calls[[1]], "hpw_calls")) markers <- calls[[1]]$marker_report
  sets <- lapply(calls, call_set, "calls")
  truth <- call_set(truth, "truth")
  all_sets <- without_nulls(c(sets, list(truth)))
  layouts <- unique(lapply(all_sets, function(set) if (is.matrix(set)) labels_of(set)))
  in_files <- is.character(markers) || is.character(samples)
  layout <- if (length(layouts) == 1 && !in_files) layouts[[1]]
  result <- run(job, threads = threads, params = params, items = c(items, list(
    calls = do.call(each, lapply(unname(sets), call_set_item, "calls", !is.null(layout))),
    truth = call_set_item(truth, "truth", !is.null(layout)),
    markers = rows_for(markers, layout$rows, marker_keys, "markers"),
    samples = rows_for(samples, layout$columns, sample_keys, "samples")
  )))
  own <- ifelse(vapply(sets, is.character, NA), sets, paste0("calls", seq_along(sets)))
  lapply(result, relabelled, unlist(own), names(sets))
}

# Gives sets of calls the user's names in place of the library's.
relabelled <- function(table, own, labels) {
  for (column in intersect(c("calls", "reference"), names(table))) {
    given <- c(labels, character())[match(table[[column]], own)]
    is_named <- !is.na(given) & nzchar(given)
    if (any(is_named)) table[[column]][is_named] <- given[is_named]
  }
  table
}

hpw_concordance <- function(calls, truth = NULL, markers = NULL, samples = NULL, ...,
                            hardy_weinberg_tests = FALSE, threads = NULL) {
  items <- list(hardy_weinberg_tests = flag(hardy_weinberg_tests, "hardy_weinberg_tests"))
  result <- run_on_calls("concordance", calls, truth, markers, samples, items, list(...), threads)
  structure(result, class = "hpw_concordance")
}

print.hpw_concordance <- function(x, ...) {
  print(new_summary("Concordance of calls", concordance = x$concordance, summary = x$summary), ...)
  invisible(x)
}

hpw_power <- function(..., calls = NULL, truth = NULL, markers = NULL, samples = NULL,
                      threads = NULL) {
  if (!is.null(calls)) {
    return(run_on_calls("power", calls, truth, markers, samples, list(), list(...), threads)$power)
  }
  if (!is.null(c(truth, markers, samples))) {
    refuse("`truth`, `markers` and `samples` describe `calls`; a study has `cases` and `controls`")
  }
  run("power", list(), list(...), threads = threads)$power
}

hpw_multifilter <- function(intensities, markers = NULL, samples = NULL, caller = NULL, ...,
                            truth = NULL, known = NULL, mask = NULL, clusters = NULL,
                            manifest = NULL,
                            reference = NULL, report = NULL, seed = NULL, threads = NULL) {
  items <- array_items(intensities, markers, samples, known, mask, manifest, reference)
  truth <- call_set(truth, "truth")
  lies_alike <- is.matrix(truth) && is.list(items$intensities) &&
    identical(labels_of(truth), labels_of(items$intensities[[1]]))
  items <- c(items, list(
    truth = call_set_item(truth, "truth", lies_alike), report = path_item(report, "report"),
    clusters = saved_item(clusters, "hpw_clusters", "clusters")
  ))
  result <- run("multifilter", items, list(caller = caller, ...), seed, threads)
  class(result$filters) <- "hpw_filters"
  structure(result, class = "hpw_study")
}

print.hpw_filters <- function(x, ...) {
  cat(rawToChar(unclass(x)), "\n", sep = "")
  invisible(x)
}

study_title <- function(x) {
  paste0(counted(nrow(x$sets), "filter set"), ", of which ", nrow(x$frontier), " on the frontier")
}

print.hpw_study <- function(x, ...) {
  cat(study_title(x), ". The recommended one:\n", sep = "")
  print_table(x$recommended[c("set", "conversion", "call_rate", "error", "power")], ...)
  print(x$filters)
  invisible(x)
}

summary.hpw_study <- function(object, ...) {
  new_summary(
    study_title(object),
    recommended = object$recommended, concordance = object$concordance,
    hardy_weinberg = object$hardy_weinberg, batches = object$batches
  )
}

plot.hpw_study <- function(x, ...) {
  yield <- function(sets) sets$conversion * sets$call_rate
  settings <- list(xlab = "Conversion times call rate", ylab = "Share of wrong alleles",
                   col = "grey70")
  plot_with(yield(x$sets), x$sets$error, settings, ...)
  colours <- colours_for(2)
  graphics::points(yield(x$frontier), x$frontier$error, pch = 16, col = colours[1])
  graphics::points(yield(x$recommended), x$recommended$error, pch = 17, col = colours[2], cex = 1.5)
  graphics::legend("topleft", c("frontier", "recommended"), pch = 16:17, col = colours, bty = "n")
  invisible(x)
}
