# Choosing and evaluating tags.

# A list of sites or regions as paths, ids or a data frame. Weights may be numbers named by ids.
design_item <- function(sites, name) {
  if (is.null(sites) || are_files(sites)) {
    return(sites)
  }
  if (name == "weights" && is.numeric(sites) && !is.null(names(sites))) {
    sites <- data.frame(id = names(sites), weight = unname(sites))
  }
  site_list(sites, name)
}

populations_item <- function(populations) {
  if (is.atomic(populations) && length(populations) > 1 && is.null(names(populations))) {
    refuse("`populations` needs the samples as its names")
  }
  if (is.atomic(populations) && !is.null(names(populations))) {
    populations <- data.frame(sample = names(populations), population = unname(populations))
  }
  table_item(populations, "populations")
}

hpw_tag <- function(panel, count = NULL, method = NULL, ..., map = NULL, include = NULL,
                    existing = NULL, exclude = NULL, candidates = NULL, assays = NULL,
                    weights = NULL, populations = NULL, output = NULL, bins = FALSE,
                    substitutes = FALSE, accuracy = FALSE, seed = NULL, threads = NULL) {
  lists <- list(
    include = include, existing = existing, exclude = exclude, candidates = candidates,
    assays = assays, weights = weights
  )
  tables <- list(bins = bins, substitutes = substitutes, accuracy = accuracy)
  items <- c(
    Map(design_item, lists, names(lists)), Map(flag, tables, names(tables)),
    list(populations = populations_item(populations)),
    list(output = each(TRUE, paths_item(output, "output")))
  )
  params <- list(count = count, method = method, ...)
  result <- run_on(panel, map, "tag", items, params, seed, threads)
  tags <- classed(result$tags, "hpw_tags")
  for (name in setdiff(names(result), "tags")) attr(tags, name) <- result[[name]]
  tags
}

plot.hpw_tags <- function(x, ...) {
  plot_with(x$rank, x$gain, list(xlab = "Rank", ylab = "Gain", type = "h"), ...)
  invisible(x)
}

are_files <- function(value) is.character(value) && length(value) > 0 && all(file.exists(value))

# Sites as a data frame or as their ids.
site_list <- function(sites, name) {
  if (inherits(sites, "hpw_genotypes")) sites <- sites$sites
  if (is.factor(sites)) sites <- as.character(sites)
  if (is.character(sites)) {
    # A mistyped path would otherwise pass for one site that the panel lacks.
    is_path <- grepl("[/\\\\]|[.](txt|[tc]sv|bed|bedgraph|vcf|bcf|gz|snplist)$", sites)
    if (length(sites) == 1 && is_path) raise(list(3L, paste0(sites, ": there is no such file")))
    sites <- data.frame(id = sites)
  }
  if (!is.data.frame(sites)) refuse("`", name, "` must be a data frame, ids, or the path of a file")
  columns_of(sites)
}

# One list of tags, several by name, or paths, which are lists of their own.
tags_item <- function(tags) {
  if (is.null(tags) || are_files(tags)) {
    return(tags)
  }
  if (inherits(tags, c("data.frame", "hpw_genotypes")) || !is.list(tags)) {
    return(site_list(tags, "tags"))
  }
  labels <- names(tags)
  if (is.null(labels) || !all(nzchar(labels))) refuse("several lists of tags need names")
  labelled <- function(own, label) replace(own, "list", list(rep(label, length(own[[1]]))))
  do.call(each, unname(Map(labelled, lapply(tags, site_list, "tags"), labels)))
}

hpw_evaluate <- function(panel, tags = NULL, truth = NULL, count = NULL, method = NULL, ...,
                         map = NULL, report = NULL, seed = NULL, threads = NULL) {
  items <- list(
    tags = tags_item(tags), truth = genotypes_item(truth, "truth"),
    report = path_item(report, "report")
  )
  params <- list(method = method, ...)
  params[[if (length(count) > 1) "budgets" else "count"]] <- count
  structure(run_on(panel, map, "evaluate", items, params, seed, threads), class = "hpw_evaluation")
}

print.hpw_evaluation <- function(x, ...) {
  cat("Accuracy of tags in held-out samples\n")
  print_table(x$summary[c("method", "tags", "r2", "captured", "misclassification", "brier")], ...)
  invisible(x)
}

summary.hpw_evaluation <- function(object, ...) {
  new_summary(
    "Accuracy of tags in held-out samples",
    scores = object$scores, fisher = object$fisher, recommendation = object$recommendation
  )
}

plot.hpw_evaluation <- function(x, measure = "r2", ...) {
  if (!isTRUE(measure %in% names(x$scores)) || !isTRUE(measure %in% names(x$summary))) {
    refuse("`measure` must be a column of both x$scores and x$summary")
  }
  corner <- if (measure %in% c("misclassification", "brier")) "topright" else "bottomright"
  if (anyDuplicated(x$summary$method)) {
    own <- x$summary
    settings <- list(xlab = "Tags", ylab = measure)
    plot_lines(own$tags, own[[measure]], own$method, corner, settings, ...)
  } else {
    own <- x$scores[grepl("^[^a-z]*-", x$scores$maf), ]
    bins <- unique(own$maf)
    settings <- list(xlab = "Minor allele frequency", ylab = measure, xaxt = "n")
    plot_lines(match(own$maf, bins), own[[measure]], own$method, corner, settings, ...)
    graphics::axis(1, seq_along(bins), bins)
  }
  invisible(x)
}
