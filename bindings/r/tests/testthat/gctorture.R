# Reaches every entry point of the shim, and each kind of job, item and view, with and without
# gctorture. It has a process of its own, since a collection costs more with each loaded package.

library(hapweave, lib.loc = commandArgs(TRUE))
options(hapweave.threads = 1)
invisible(compiler::enableJIT(0))
Sys.unsetenv("HAPWEAVE_GCTORTURE")
source("helper-gctorture.R")

set.seed(1)
# The fewest rows whose columns are views.
sites <- data.frame(chrom = "1", pos = 100 * 1:256, ref = "A", alt = "C")
panel <- hpw_genotypes(matrix(sample(0:1, 256 * 8, TRUE), 256), sites, phased = TRUE)
arrays <- hpw_simulate_intensities(3, 8, seed = 1)
plugin <- Sys.getenv("HAPWEAVE_PLUGIN")

work <- function(under) {
  refusal <- function(code) tryCatch(code, hapweave_error = conditionMessage)
  model <- hpw_fit(panel, seed = 1)
  bytes <- under(serialize(model$handle, NULL))
  model$handle <- unserialize(bytes)
  prediction <- hpw_predict(model, panel[1:9, 1], seed = 1)
  drawn <- stats::simulate(model, seed = 1)$values
  suppressWarnings(list(
    under(c(sum(prediction$dosages), sum(drawn), drawn[2, ], rownames(drawn)[3])),
    prediction,
    hpw_tag(panel[1:3, ], 4, "ldselect", seed = 1),
    hpw_call(arrays, known = arrays$genotypes, save_clusters = TRUE, seed = 1),
    refusal(hpw_check_plugin("absent")),
    refusal(hpw_load_plugins("absent")),
    if (nzchar(plugin)) hpw_load_plugins(plugin)
  ))
}

wanted <- work(identity)
torture_shim()
cat(identical(work(tortured), wanted))
