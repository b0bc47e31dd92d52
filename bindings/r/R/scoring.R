# The ranking of coding changes.

cds_item <- function(cds) {
  if (inherits(cds, "XStringSet")) cds <- as.character(cds)
  is_sequences <- is.character(cds) && length(cds) > 0 && !anyNA(cds) &&
    (length(cds) > 1 || !file.exists(cds) && grepl("^[A-Za-z-]+$", cds))
  if (!is_sequences) {
    return(table_item(cds, "cds"))
  }
  list(id = if (is.null(names(cds))) paste0("cds", seq_along(cds)) else names(cds), sequence = cds)
}

# The library takes bare numbers in alphabetical order, so names must not be dropped as they stand.
in_order_of_names <- function(values, name, width) {
  if (!is.numeric(values) || is.null(names(values))) {
    return(values)
  }
  wanted <- do.call(paste0, rev(expand.grid(rep(list(c("A", "C", "G", "T")), width))))
  places <- match(wanted, chartr("U", "T", toupper(names(values))))
  if (anyNA(places)) refuse("`", name, "` has names, but none for ", wanted[is.na(places)][1])
  as.vector(values)[places]
}

hpw_score <- function(cds = NULL, model = NULL, prior = NULL, observed = NULL, ..., genome = NULL,
                      annotation = NULL, output = NULL, peptides = FALSE, mass_offsets = FALSE,
                      fit = FALSE, seed = NULL, threads = NULL) {
  is_saved <- inherits(model, "hpw_scoring_model")
  items <- list(
    cds = cds_item(cds), genome = path_item(genome, "genome"),
    annotation = path_item(annotation, "annotation"), observed = table_item(observed, "observed"),
    model = if (is_saved) model, output = paths_item(output, "output"),
    fit = request_item(fit, "fit"),
    peptides = request_item(peptides, "peptides"),
    mass_offsets = request_item(mass_offsets, "mass_offsets")
  )
  params <- list(model = if (!is_saved) model, prior = prior, ...)
  widths <- c(codon_usage = 3, tn93_frequencies = 1, hky85_frequencies = 1)
  for (name in intersect(names(widths), names(params))) {
    params[[name]] <- in_order_of_names(params[[name]], name, widths[[name]])
  }
  if (is.data.frame(params[["matrix"]]) || !is.null(dimnames(params[["matrix"]]))) {
    # Only a file keeps its labels.
    values <- matrix_item(params$matrix, "matrix")
    labels <- if (is.null(rownames(values))) colnames(values) else rownames(values)
    values <- named(values, labels, if (is.null(colnames(values))) labels else colnames(values))
    params$matrix <- temporary_table(values, quote = FALSE)
  }
  result <- run("score", items, params, seed, threads)
  if (!is.null(result$model)) class(result$model) <- "hpw_scoring_model"
  result$output <- output
  structure(result, class = "hpw_scores")
}

predict.hpw_scoring_model <- function(object, newdata, ...) hpw_score(newdata, object, ...)

print.hpw_scoring_model <- function(x, ...) {
  cat("A fitted evolutionary model of ", counted(length(x), "byte"), "\n", sep = "")
  invisible(x)
}

scores_title <- function(x) {
  if (is.null(x$changes)) {
    paste("Changes in", toString(x$output))
  } else {
    counted(nrow(x$changes), "ranked change")
  }
}

print.hpw_scores <- function(x, ...) {
  cat(scores_title(x), "\n", sep = "")
  if (!is.null(x$changes)) print_head(x$changes, ...)
  invisible(x)
}

summary.hpw_scores <- function(object, ...) {
  new_summary(
    scores_title(object), counts = object$counts, auc = object$auc, delong = object$delong
  )
}

as.data.frame.hpw_scores <- function(x, ...) in_memory(x, "changes")

plot.hpw_scores <- function(x, ...) {
  roc <- x$roc
  if (is.null(roc)) {
    posterior <- in_memory(x, "changes")$posterior
    ranks <- unique(round(seq(1, length(posterior), length.out = 1000)))
    settings <- list(xlab = "Rank", ylab = "Sum of posteriors", type = "l")
    plot_with(ranks, cumsum(posterior)[ranks], settings, ...)
  } else {
    settings <- list(xlab = "False positive rate", ylab = "True positive rate")
    groups <- paste(roc$model, roc$prior, sep = ", ")
    plot_lines(roc$false_positive_rate, roc$true_positive_rate, groups, "bottomright",
               settings, ..., type = "l")
    graphics::abline(0, 1, lty = 3)
  }
  invisible(x)
}
