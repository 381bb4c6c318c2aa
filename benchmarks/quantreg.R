# Times quantreg's LAD lasso on the table in a folder, and writes the seconds and coefficients there.
suppressMessages(library(quantreg))
arguments <- commandArgs(TRUE)
folder <- arguments[1]
numbers <- as.numeric(arguments[-1])
n <- numbers[1]
d <- numbers[2]
table <- matrix(readBin(file.path(folder, "table"), "double", n * (d + 1)), n)
X <- cbind(1, table[, -1])
y <- table[, 1]
solve <- function() rq.fit.lasso(X, y, lambda = c(0, rep(n * numbers[3], d)), eps = numbers[4])
seconds <- min(replicate(2, system.time(fit <<- solve())[["elapsed"]]))
writeBin(c(seconds, unname(fit$coefficients)), file.path(folder, "fit"))
