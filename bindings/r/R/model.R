# Haplotype models: fitting, keeping, describing, comparing and drawing from them.

panel_items <- function(panel, map, sites = NULL, phased = NULL) {
  list(
    panel = genotypes_item(panel, "panel", sites, phased, usually_phased = TRUE),
    map = table_item(map, "map")
  )
}

hpw_fit <- function(panel, map = NULL, model = NULL, ..., sites = NULL, phased = NULL, seed = NULL,
                    threads = NULL) {
  items <- panel_items(panel, map, sites, phased)
  seed <- seed_or_drawn(seed)
  handle <- run("model_fit", items, list(model = model, ...), seed, threads)
  about <- run("model_describe", subject = handle)
  structure(
    list(
      model = about$summary$model, plugin = about$summary$plugin, params = about$summary$params,
      samples = about$samples$sample, contigs = about$contigs, seed = seed, handle = handle
    ),
    class = "hpw_model"
  )
}

# A model that was read by readRDS has only its saved form, and is opened when it is first used.
live_handle <- function(model) {
  if (!inherits(model, "hpw_model") || !is.list(model)) refuse("a model from hpw_fit() is needed")
  handle <- model$handle
  if (!call_shim(C_is_live, handle)) {
    run("model_open", list(panel = call_shim(C_saved_model, handle)), subject = handle)
  }
  handle
}

# Runs a job on a model, or on a panel whose default model is fitted only as far as the job needs.
run_on <- function(panel, map, job, items, params, seed, threads) {
  force(items)
  seed <- seed_or_drawn(seed)
  if (inherits(panel, "hpw_model")) {
    if (!is.null(map)) refuse("a fitted model keeps its own map; give `map` to hpw_fit()")
    handle <- live_handle(panel)
  } else if (is.matrix(panel) || is.data.frame(panel)) {
    refuse("a matrix needs its sites here: give hpw_genotypes(x, sites) or hpw_fit(x, sites = )")
  } else {
    handle <- run("model_open", panel_items(panel, map), list(), seed, threads)
    on.exit(call_shim(C_release, handle))
  }
  run(job, items, params, seed, threads, handle)
}

hpw_save <- function(model, file, threads = NULL) {
  if (is.null(path_item(file, "file"))) refuse("`file` is needed")
  run("model_save", list(output = file), threads = threads, subject = live_handle(model))
  invisible(file)
}

hpw_sites <- function(model) {
  run("model_describe", list(sites = TRUE), subject = live_handle(model))$sites
}

hpw_rates <- function(model) {
  run("model_describe", list(rates = TRUE), subject = live_handle(model))$rates
}

hpw_haplotypes <- function(model, threads = NULL) {
  handle <- live_handle(model)
  result <- run("model_describe", list(haplotypes = TRUE), threads = threads, subject = handle)
  result <- list(haplotypes = result$haplotype_dosages, sites = result$sites[site_columns])
  has_haploids <- any(model$contigs$haplotypes < 2 * length(model$samples))
  from_haplotypes(result, model$samples, has_haploids = has_haploids)
}

model_title <- function(model) {
  paste0(
    "Haplotype model ", model$model,
    if (!is.na(model$plugin)) paste(" of the plugin", model$plugin),
    ": ", counted(length(model$samples), "sample"), " at ",
    counted(sum(model$contigs$sites), "site"),
    " in ", counted(nrow(model$contigs), "contig")
  )
}

print.hpw_model <- function(x, ...) {
  cat(model_title(x), "\n", sep = "")
  invisible(x)
}

summary.hpw_model <- function(object, ...) {
  new_summary(model_title(object), contigs = object$contigs)
}

plot.hpw_model <- function(x, chrom = x$contigs$chrom[1], ...) {
  rates <- hpw_rates(x)
  rates <- rates[rates$chrom == chrom, ]
  labels <- list(xlab = paste0("Position on ", chrom, " (Mb)"), ylab = expression(rho ~ "per kb"))
  plot_with(rates$start / 1e6, rates$rho_per_kb, c(labels, type = "s"), ...)
  invisible(x)
}

hpw_compare <- function(panel, models = NULL, ..., map = NULL, seed = NULL, threads = NULL) {
  result <- run_on(panel, map, "compare", list(), list(models = models, ...), seed, threads)
  classed(result$code_lengths, "hpw_comparison")
}

plot.hpw_comparison <- function(x, ...) {
  places <- rev(seq_len(nrow(x)))
  ends <- list(x$bits - x$bits_se, x$bits + x$bits_se)
  settings <- list(xlab = "Bits for each haplotype", ylab = "", yaxt = "n", pch = 16)
  plot_with(x$bits, places, c(settings, list(xlim = range(x$bits, ends, finite = TRUE))), ...)
  graphics::segments(ends[[1]], places, ends[[2]], places)
  graphics::axis(2, places, x$model, las = 1, cex.axis = 0.8)
  invisible(x)
}

hpw_likelihood <- function(model, targets, sites = NULL, threads = NULL) {
  targets <- genotypes_item(targets, "targets", sites, usually_phased = TRUE, model = model)
  handle <- live_handle(model)
  run("likelihood", list(targets = targets), threads = threads, subject = handle)$likelihoods
}

logLik.hpw_model <- function(object, newdata = NULL, ...) {
  if (is.null(newdata)) {
    # A copying model holds its own panel, whose likelihood would therefore say nothing.
    own <- gsub("^[{]|[}]$", "", object$params)
    fields <- c(own, paste0("\"models\":", json_string(object$model)))
    params <- paste0("{", paste(fields[nzchar(fields)], collapse = ","), "}")
    handle <- live_handle(object)
    bits <- run("compare", list(), params, object$seed, subject = handle)$code_lengths$bits
    count <- 2L * length(object$samples)
    total <- -log(2) * bits * count
  } else {
    values <- hpw_likelihood(object, newdata, ...)$log_likelihood
    count <- length(values)
    total <- sum(values)
  }
  structure(total, nobs = count, df = NA_real_, class = "logLik")
}

simulate.hpw_model <- function(object, nsim = 1, seed = NULL, ..., threads = NULL) {
  seed <- seed_or_drawn(seed)
  params <- list(count = 2 * whole_number(nsim, "nsim", 1), ...)
  result <- run("sample", list(), params, seed, threads, live_handle(object))
  structure(from_haplotypes(result, paste0("sim", seq_len(nsim))), seed = seed)
}
