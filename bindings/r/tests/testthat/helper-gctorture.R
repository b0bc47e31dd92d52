# Collecting garbage at every allocation of the shim. HAPWEAVE_GCTORTURE=1 does so in all tests.
# Each collection takes milliseconds, so what runs under it is compiled beforehand.

tortured <- compiler::cmpfun(function(code) {
  on.exit(gctorture(FALSE))
  # R code that handles a condition would take minutes under it.
  withCallingHandlers(condition = function(own) gctorture(FALSE), {
    gctorture(TRUE)
    code
  })
})

# The vectors of a result that are converted lazily: matrices, long columns and the names of sites.
views_in <- function(value, is_part = FALSE) {
  if (is.list(value)) {
    return(unlist(lapply(unclass(value), views_in, TRUE), recursive = FALSE))
  }
  is_lazy <- is.matrix(value) || length(value) >= 256 || !is_part
  if (is_lazy && (is.numeric(value) || is.character(value))) list(value)
}

# Their methods run later, from R's own code. This reads an element, then copies and converts, so
# the result itself stays lazy.
touch <- compiler::cmpfun(function(view) {
  last <- view[length(view)]
  # Each new string collects, and a large copy would count in the tests of the heap's growth.
  if (length(view) <= if (is.numeric(view)) 1e5 else 256) view[1] <- last
})

torture_shim <- function() {
  utils::assignInNamespace("call_shim", ns = "hapweave", compiler::cmpfun(function(routine, ...) {
    list(...)
    value <- tortured(.Call(routine, ...))
    views <- views_in(value)
    if (length(views) > 0) tortured(for (view in views) touch(view))
    value
  }))
}

if (nzchar(Sys.getenv("HAPWEAVE_GCTORTURE"))) torture_shim()
