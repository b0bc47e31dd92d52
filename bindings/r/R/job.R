# Running a job of the C API: its items, parameters, settings and conditions.

# The plugins of this R process.
loaded <- new.env(parent = emptyenv())

# In the order of the C API's statuses.
error_kinds <- c("usage", "input", "io", "cancelled", "memory", "internal", "plugin")

# The number of the frame of the function that the user called.
user_frame <- function() {
  is_ours <- function(frame) identical(environment(sys.function(frame)), topenv())
  Find(is_ours, seq_len(sys.nframe()))
}

# Conditions name this, since the package's inner calls would tell the user nothing.
user_call <- function() sys.call(user_frame())

# `failure` is a status and a message. The shim calls this too.
raise <- function(failure) {
  kind <- paste0("hapweave_", error_kinds[failure[[1]]], "_error")
  stop(errorCondition(failure[[2]], class = c(kind, "hapweave_error"), call = user_call()))
}

refuse <- function(...) raise(list(1L, paste0(...)))

warn <- function(...) {
  warning(warningCondition(paste0(...), class = "hapweave_warning", call = user_call()))
}

whole_number <- function(value, name, least = 0) {
  is_whole <- is.numeric(value) && length(value) == 1 && is.finite(value) && value == round(value)
  if (!is_whole || value < least || value > 2^53) {
    refuse("`", name, "` must be one whole number, of at least ", least)
  }
  as.numeric(value)
}

flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) refuse("`", name, "` must be TRUE or FALSE")
  isTRUE(value)
}

seed_or_drawn <- function(seed) {
  if (is.null(seed)) sample.int(.Machine$integer.max, 1) else whole_number(seed, "seed")
}

json_string <- function(text) {
  text <- gsub("([\"\\\\])", "\\\\\\1", enc2utf8(text))
  for (code in 1:31) text <- gsub(intToUtf8(code), sprintf("\\u%04x", code), text, fixed = TRUE)
  paste0("\"", text, "\"")
}

json_array <- function(values) paste0("[", paste(values, collapse = ","), "]")

# Several names are one string with commas, as on the command line. I() makes one number an array.
json_value <- function(value, name) {
  if (is.factor(value)) value <- as.character(value)
  is_plain <- mode(value) %in% c("character", "logical", "numeric") && length(value) > 0
  if (!is_plain || any(is.na(value) | is.infinite(value))) {
    refuse("the parameter `", name, "` must be text, finite numbers, TRUE or FALSE")
  }
  if (is.character(value)) {
    return(json_string(paste(value, collapse = ",")))
  }
  if (is.matrix(value)) {
    return(json_array(apply(value, 1, json_value, name)))
  }
  words <- if (is.logical(value)) tolower(value) else sprintf("%.17g", as.numeric(value))
  if (length(value) == 1 && !inherits(value, "AsIs")) words else json_array(words)
}

without_nulls <- function(values) values[!vapply(values, is.null, NA)]

# An entry `params` holds further ones, for those whose names are also arguments.
json_object <- function(params) {
  further <- params[["params"]]
  params[["params"]] <- NULL
  params <- without_nulls(c(params, further))
  if (length(params) == 0) {
    return("{}")
  }
  keys <- names(params)
  if (is.null(keys) || !all(nzchar(keys))) refuse("every parameter needs a name")
  if (anyDuplicated(keys)) refuse("the parameter `", keys[duplicated(keys)][1], "` is given twice")
  pairs <- paste0(json_string(keys), ":", mapply(json_value, params, keys))
  paste0("{", paste(pairs, collapse = ","), "}")
}

# Several paths, or an `each` of values, are that many items of one name. FALSE asks for nothing.
# A path from hpw_file() brings further items.
item_list <- function(items) {
  spread <- function(value) {
    if (is.character(value) && !is.matrix(value)) {
      as.list(path.expand(value))
    } else if (inherits(value, "each")) {
      unlist(lapply(value, spread), recursive = FALSE)
    } else if (!is.null(value) && !isFALSE(value)) {
      list(value)
    }
  }
  beside <- unique(without_nulls(lapply(items, attr, "items", exact = TRUE)))
  items <- c(items, unlist(unname(beside), recursive = FALSE))
  values <- lapply(items, spread)
  stats::setNames(as.list(unlist(values, FALSE, FALSE)), rep(names(items), lengths(values)))
}

each <- function(...) structure(list(...), class = "each")

# The tests turn on gctorture here.
call_shim <- function(routine, ...) .Call(routine, ...)

# Gives the result as a list, or the handle of a new model. `params` is a list, or JSON.
run <- function(job, items = list(), params = list(), seed = 0, threads = NULL, subject = NULL) {
  if (is.null(threads)) threads <- getOption("hapweave.threads", 0)
  settings <- list(
    whole_number(threads, "threads"), seed_or_drawn(seed),
    isTRUE(getOption("hapweave.progress", interactive())), loaded$plugins
  )
  if (is.list(params)) params <- json_object(params)
  items <- item_list(items)
  job <- paste0("hpw_", job)
  force(subject)
  outcome <- call_shim(C_run_job, job, subject, items, params, settings)
  for (text in outcome[[3]]) warn(text)
  if (outcome[[1]] != 0) raise(outcome)
  outcome[[4]]
}

hpw_load_plugins <- function(paths) {
  paths <- unique(c(loaded$paths, normalizePath(paths_item(paths, "paths"), mustWork = FALSE)))
  loaded$plugins <- call_shim(C_load_plugins, paths)
  loaded$paths <- paths
  invisible(paths)
}

hpw_check_plugin <- function(path, ..., seed = NULL, threads = NULL) {
  path <- path.expand(path_item(path, "path"))
  run("plugin_check", list(), list(...), seed, threads, subject = path)$checks
}

hpw_methods <- function() run("methods")$methods
