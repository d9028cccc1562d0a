# Answer the requests of session.py in R. worker.py does the same in Python.

source("benchmarks/calls.R")

local({
  now <- function() as.numeric(Sys.time())
  run <- function(code) eval(str2expression(code), globalenv())

  best_time <- function(setup, call, seconds) {
    setup <- str2expression(setup)
    call <- str2lang(call)
    best <- Inf
    deadline <- now() + seconds
    repeat {
      assign("result", NULL, globalenv())
      eval(setup, globalenv())
      start <- now()
      assign("result", eval(call, globalenv()), globalenv())
      best <- min(best, now() - start)
      if (now() > deadline) return(best)
    }
  }

  actions <- list(
    run = function(code) is.null(run(code)),
    time = best_time,
    table = function(code) {
      values <- as.matrix(run(code))
      list(index = I(rownames(values)), data = unname(values))
    }
  )

  input <- file("stdin", "r")
  while (length(line <- readLines(input, 1))) {
    request <- jsonlite::fromJSON(line)
    reply <- tryCatch(
      list(value = do.call(actions[[request$action]], request$arguments)),
      error = function(error) list(error = conditionMessage(error))
    )
    cat("\nREPLY", jsonlite::toJSON(reply, auto_unbox = TRUE, digits = I(17)), "\n")
    flush(stdout())
  }
})
