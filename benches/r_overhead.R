#!/usr/bin/env Rscript
# Times each job of the installed R package against the C API of the same library, in turns.
#
# Usage: r_overhead.R [JOB...]  the CPU seconds of the fastest of five runs on one thread
#        r_overhead.R large     jobs on matrices of over 2^31 cells; needs 10 GB

library(hapweave)
options(hapweave.threads = 1, hapweave.progress = FALSE)
chosen <- commandArgs(TRUE)
set.seed(1)

cpu_seconds <- function(code) sum(system.time(code, FALSE)[c("user.self", "sys.self")])
plain <- function(value) unserialize(serialize(value, NULL))
print_row <- function(...) cat("|", paste(c(...), collapse = " | "), "|\n")

# The seconds of some code, and how many MB R's heap grew at most.
cost <- function(code) {
  before <- gc(reset = TRUE)["Vcells", "used"]
  c(cpu_seconds(code), 8e-6 * (gc()["Vcells", "max used"] - before))
}

report <- function(job, check) {
  used <- cost(stopifnot(check))
  print_row(job, sprintf("%.0f", used))
}

# Only the last cells differ from the rest, so a count is wrong if an index wraps.
large_genotypes <- function(shape) {
  values <- raw(prod(shape))
  dim(values) <- shape
  last <- shape[1] - 1:0
  values[last, shape[2] - 0:999] <- as.raw(1)
  sites <- data.frame(chrom = "1", pos = seq_len(shape[1]))
  all <- hpw_genotypes(values, sites, phased = TRUE)
  report("fit", !is.null(model <- hpw_fit(all, model = "markov")))
  stopifnot(hpw_tag(model, 1, "even")$maf == 1000 / shape[2])
  report("tag", hpw_tag(all, 1, "even")$maf == 1000 / shape[2])
  report("compare", hpw_compare(all, "markov", folds = 2)$bits > 0)
  few <- hpw_fit(values[last, shape[2] - 0:1999], sites = sites[last, ], model = "markov")
  report("predict", predict(few, all, region = "1:32769-32769")[, shape[2] / 2 - 0:499] == 2)
  report("likelihood", diff(range(hpw_likelihood(few, all)$log_likelihood)) < 0.1)
  report("evaluate", hpw_evaluate(few, sites[last[1], ], all)$summary$misclassification == 0)
  report("concordance", hpw_concordance(values)$summary$attempted == prod(shape))
  report("power", max(hpw_power(calls = values)$markers) > 0)
}

large_intensities <- function(shape) {
  signals <- array(1000L, shape)
  signals[shape[1], shape[2]] <- NA
  both <- list(signals, signals)
  report("call", hpw_call(both, caller = "per-sample", baf_lrr = FALSE,
                          output = tempfile(fileext = ".bed"))$summary$missing == 1)
  report("multifilter", {
    sets <- hpw_multifilter(both, caller = "per-sample", min_confidence = 0.5)$sets
    max(sets$called) == prod(shape) - 1
  })
}

compile <- function() {
  script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  copy <- file.path(tempdir(), "overhead.c")
  file.copy(sub("R$", "c", script), copy)
  Sys.setenv(PKG_CPPFLAGS = paste0("-I", system.file("include", package = "hapweave")))
  stopifnot(tools::Rcmd(c("SHLIB", copy), stdout = FALSE) == 0)
  dyn.load(sub("[.]c$", .Platform$dynlib.ext, copy))
}

# `main` picks the part of a result that most users go on to read whole.
measure <- function(label, job, in_r, main = identity, subject = NULL, items = list(), json = "") {
  if (length(chosen) > 0 && !job %in% chosen) {
    return(invisible())
  }
  least <- apply(replicate(5, {
    in_c <- .Call("seconds_in_c", paste0("hpw_", job), subject, items, json)
    used <- cost(result <- in_r())
    parts <- list(main(result), result)
    converting <- vapply(parts, function(part) cpu_seconds(.Call("convert", part)), 0)
    c(in_c, used, converting)
  }), 1, min)
  over <- cumsum(least[c(2, 4, 5)]) / least[1] - 1
  print_row(label, sprintf("%.2f", least[1]), sprintf("%+.0f%%", 100 * over), round(least[3], 1))
}

# Samples drawn from the example panel, whose region is repeated on five chromosomes.
drawn <- function(count, source) {
  sites <- hpw_sites(source)
  sites <- do.call(rbind, lapply(1:5, function(number) {
    replace(sites, c("chrom", "id"), list(paste(number), paste0(sites$id, "_", number)))
  }))
  values <- do.call(rbind, replicate(5, simulate(source, count)$values, FALSE))
  rownames(values) <- sites$id
  hpw_genotypes(values, sites, paste0(count, "_", seq_len(count)), phased = TRUE)
}

on_haplotypes <- function() {
  for_c <- function(own) list(own$sites, t(own$values), own$phased)
  source <- hpw_fit(system.file("extdata", "panel.vcf.gz", package = "hapweave"))
  panel <- drawn(2000, source)
  truth <- drawn(500, source)
  measure("fit, 19,630 sites × 4,000 haplotypes", "model_fit", function() hpw_fit(panel, seed = 0),
          items = list(panel = for_c(panel)))
  model <- hpw_fit(panel)
  measure("compare two models", "compare",
          function() hpw_compare(model, c("markov", "greedy1"), folds = 2, seed = 0),
          subject = model, json = '{"models": "markov,greedy1", "folds": 2}')
  measure("100 tags", "tag", function() hpw_tag(model, 100, seed = 0),
          subject = model, json = '{"count": 100}')
  tags <- hpw_tag(model, 500, "even")[c("chrom", "pos", "id", "ref", "alt")]
  typed <- hpw_genotypes(as.matrix(truth[tags, ]), tags)
  measure("predict 500 samples", "predict", function() hpw_predict(model, typed, seed = 0),
          as.matrix, model, list(targets = for_c(typed)))
  few <- truth[, 1:50]
  measure("evaluate on 50", "evaluate", function() hpw_evaluate(model, tags, few, seed = 0),
          subject = model, items = list(tags = tags, truth = for_c(few)))
  measure("likelihood of 50", "likelihood", function() hpw_likelihood(model, few),
          subject = model, items = list(targets = for_c(few)))
  measure("simulate 2,000", "sample", function() simulate(model, 2000, seed = 0),
          function(own) own$values, model, json = '{"count": 4000}')
}

on_arrays <- function() {
  measure("simulate intensities", "simulate_intensities",
          function() hpw_simulate_intensities(50000, 200, seed = 0),
          function(own) own[c("a", "b")], json = '{"markers": 50000, "samples": 200}')
  arrays <- plain(hpw_simulate_intensities(50000, 200))
  items <- list(intensities = list(t(arrays$a), t(arrays$b)), markers = arrays$markers)
  measure("call, 50,000 markers × 200 samples", "call", function() hpw_call(arrays, seed = 0),
          as.matrix, items = items)
  clusters <- hpw_call(arrays, save_clusters = TRUE)$clusters
  measure("call by saved clusters", "call", function() predict(clusters, arrays, seed = 0),
          as.matrix, items = c(items, list(clusters = clusters)))
  measure("multifilter", "multifilter", function() hpw_multifilter(arrays, seed = 0),
          function(own) own$sets, items = items)
  calls <- plain(hpw_call(arrays)$genotypes)
  sets <- list(calls = t(calls), truth = t(arrays$genotypes), markers = arrays$markers)
  measure("concordance", "concordance",
          function() hpw_concordance(calls, arrays$genotypes, arrays$markers), items = sets)
  measure("power of those calls", "power",
          function() hpw_power(calls = calls, truth = arrays$genotypes, markers = arrays$markers),
          items = sets)
}

on_codons <- function() {
  codons <- do.call(paste0, expand.grid(rep(list(c("A", "C", "G", "T")), 3)))
  sense <- setdiff(codons, c("TAA", "TAG", "TGA"))
  gene <- function() paste(sample(sense, 500, TRUE), collapse = "")
  cds <- data.frame(id = paste0("gene", 1:1000), sequence = replicate(1000, gene()))
  measure("score 500,000 codons", "score", function() hpw_score(cds, seed = 0),
          function(own) own$changes$posterior, items = list(cds = cds))
}

if (identical(chosen, "large")) {
  options(hapweave.threads = 0)
  shape <- c(2^15 + 1, 2^16)
  print_row("job", "CPU (s)", "R's heap (MB)")
  print_row(rep("---", 3))
  large_genotypes(shape)
  invisible(gc())
  large_intensities(shape)
} else {
  compile()
  print_row("job", "C (s)", "R", "main result converted", "all converted", "R's heap (MB)")
  print_row(rep("---", 6))
  on_haplotypes()
  on_arrays()
  on_codons()
}
