# Imputation.

probability_names <- c("p_aa", "p_ab", "p_bb")

require_like_targets <- function(values, item) {
  what <- "the probabilities and the targets"
  if (item$phased || item$transposed) {
    require_same_order(rownames(values), item$sites[["id"]], what)
    require_same_order(colnames(values), item$samples$sample, what)
  } else {
    require_alike(values, item$values, what)
  }
}

# The matrices of probabilities: those given, those of the calls, or none for a file.
probability_items <- function(probabilities, targets, item) {
  if (is.logical(probabilities)) {
    if (!flag(probabilities, "probabilities") || is.character(item)) {
      return(NULL)
    }
    probabilities <- targets
  }
  if (!is.list(probabilities) || !all(probability_names %in% names(probabilities))) {
    refuse("`probabilities` must be a list of the matrices p_aa, p_ab and p_bb")
  }
  matrices <- lapply(unclass(probabilities)[probability_names], matrix_item, "probabilities")
  if (is.list(item)) lapply(matrices, require_like_targets, item)
  matrices
}

# Runs a job on targets, and on their probabilities if those are wanted.
run_on_targets <- function(job, panel, map, targets, sites, phased, probabilities, items, params,
                           seed, threads) {
  model <- if (inherits(panel, "hpw_model")) panel
  item <- genotypes_item(targets, "targets", sites, phased, model = model)
  items <- c(list(targets = item), items, probability_items(probabilities, targets, item))
  params <- c(list(probabilities = if (!isFALSE(probabilities)) TRUE), params)
  run_on(panel, map, job, items, params, seed, threads)
}

seams_item <- function(seams) {
  if (is.data.frame(seams)) seams <- list(seams)
  do.call(each, lapply(seams, table_item, "seams"))
}

hpw_regions <- function(panel, targets, ..., map = NULL, sites = NULL, phased = NULL,
                        threads = NULL) {
  run_on_targets(
    "regions", panel, map, targets, sites, phased, FALSE, NULL, list(...), 0, threads
  )$regions
}

hpw_seams <- function(panel, targets, ..., map = NULL, sites = NULL, phased = NULL,
                      probabilities = FALSE, seed, threads = NULL) {
  if (missing(seed) || is.null(seed)) refuse("`seed` is needed, and must be that of the prediction")
  run_on_targets(
    "seams", panel, map, targets, sites, phased, probabilities, NULL, list(...), seed, threads
  )$seams
}

hpw_predict <- function(panel, targets, ..., map = NULL, sites = NULL, phased = NULL,
                        probabilities = FALSE, seams = NULL, output = NULL, site_report = FALSE,
                        seed = NULL, threads = NULL) {
  items <- list(
    seams = seams_item(seams), output = path_item(output, "output"),
    site_report = request_item(site_report, "site_report")
  )
  result <- run_on_targets(
    "predict", panel, map, targets, sites, phased, probabilities, items, list(...), seed, threads
  )
  result$samples <- result$samples$sample
  if (is.null(output)) {
    rows <- site_names(result$sites)
    haplotypes <- result$haplotype_dosages
    result$dosages <- named(call_shim(C_pair_sums, haplotypes), rows, result$samples)
    result$haplotype_dosages <- named(haplotypes, rows, haplotype_names(result$samples))
  }
  result$output <- output
  structure(result, class = "hpw_prediction")
}

predict.hpw_model <- function(object, newdata, type = c("dosages", "haplotype_dosages"), ...) {
  type <- match.arg(type)
  if (missing(newdata)) refuse("`newdata` is needed: the genotypes at the typed sites")
  in_memory(hpw_predict(object, newdata, ...), type)
}

in_memory <- function(result, name) {
  if (is.null(result[[name]])) refuse("this result was written to ", toString(result$output))
  result[[name]]
}

as.matrix.hpw_prediction <- function(x, ...) in_memory(x, "dosages")

prediction_title <- function(x) {
  place <- if (is.null(x$output)) {
    paste("at", counted(nrow(x$sites), "site"))
  } else {
    paste("in", x$output)
  }
  paste("Predictions for", counted(length(x$samples), "sample"), place)
}

print.hpw_prediction <- function(x, ...) {
  cat(prediction_title(x), "\n", sep = "")
  print_table(x$summary[x$summary$sites > 0, ], right = FALSE, ...)
  invisible(x)
}

imputed_sites <- function(x) {
  sites <- in_memory(x, "sites")
  sites <- sites[tolower(sites$origin) == "imputed", ]
  sites$maf <- pmin(sites$af, 1 - sites$af)
  sites
}

summary.hpw_prediction <- function(object, ...) {
  imputed <- if (is.null(object$output)) {
    sites <- imputed_sites(object)
    labels <- c("0-0.5%", "0.5-1%", "1-5%", "5-50%")
    bins <- cut(sites$maf, c(-Inf, 0.005, 0.01, 0.05, Inf), labels, right = FALSE)
    r2 <- tapply(sites$r2, bins, mean, na.rm = TRUE)
    data.frame(maf = labels, sites = tabulate(bins, length(labels)), estimated_r2 = as.vector(r2))
  }
  matching <- object$summary[object$summary$sites > 0, ]
  new_summary(prediction_title(object), matching = matching, imputed = imputed)
}

plot.hpw_prediction <- function(x, ...) {
  sites <- imputed_sites(x)
  settings <- list(xlab = "Minor allele frequency", ylab = expression("Estimated" ~ r^2))
  plot_with(sites$maf, sites$r2, c(settings, pch = 20, col = "#00000050"), ...)
  invisible(x)
}
