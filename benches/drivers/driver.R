# Runs one job of everything.py through the R package, and prints its seconds. See driver.rs for the
# usage. Where R's function has no `output`, the result stays in memory.

library(hapweave)
words <- commandArgs(TRUE)
options(hapweave.threads = as.integer(words[1]))
job <- chartr("-", "_", words[2])
settings <- words[-(1:2)]
value_of <- function(setting) {
  text <- gsub("^[^=]*=|\"", "", setting)
  if (grepl(":=", setting, fixed = TRUE)) type.convert(text, as.is = TRUE) else text
}
given <- c(setNames(lapply(settings, value_of), sub(":?=.*", "", settings)), seed = 0)

run <- function(fun, arguments) {
  arguments[setdiff(c("output", "seed"), names(formals(fun)))] <- NULL
  do.call(fun, arguments)
}
start <- Sys.time()
result <- switch(job,
  fit = hpw_save(run(hpw_fit, given), given$output),
  likelihood = hpw_likelihood(hpw_fit(given$panel), given$targets),
  regions = hpw_regions(given$panel, given$targets),
  sample = simulate(hpw_fit(given$panel), given$count / 2, seed = 0),
  run(get(paste0("hpw_", job)), given)
)
cat(as.numeric(Sys.time() - start, units = "secs"), "\n")
