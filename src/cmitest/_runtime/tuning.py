"""The constants that change the default test's answers. docs/method.md has the same table.

Unless a comment says otherwise, each was set on the tuning models of `benchmarks/`: the level first, then power.
"""

# The rows.
SERIAL = 1.8  # standard errors of shared autocorrelation; independent rows pass it about once in 500
REPEATS = 0.3  # the share of rows that repeat the last value, from which a column is arranged; set on real tables
PERSISTENT = 0.3  # the autocorrelation from which a series is prewhitened; with less, a link at another lag would leak
JUMP = 3.0  # mean sizes at which a prewhitened feature is cut off
BAND = 25.0  # a band of frequencies holds the rows to the power 3/4, over this

# The columns.
NEARLY_NORMAL = 0.98  # a column that correlates less with its normal scores enters as both; a uniform has 0.977
SQUASH = 2.5  # standard deviations at which a bounded copy levels off
RAW_FAVOUR = 0.1  # log likelihood a row, by which raw values are preferred to normal scores: they keep a sum a sum
COARSE = 0.06  # a column is discrete if one value has this share of the rows, or ties this chance over the noise
INDICATORS = 32  # a category with more levels gets fixed effects in Z, and an analysis of variance in X or Y
ROOMY = 8  # rows for each distinct value of Z, with which a mean for each costs little power
MOST_LEVELS = 0.75  # that can get fixed effects, as a share of the rows; with more, too few rows share a level

# The selection of terms. Evidence is on the scale of minus log p.
PENALTY = 1.75  # for each term; AIC has 2, but a needless term does less harm than a missed one
ENTRY = 1.0  # for each run, beyond the log of the number of its kind
STEP_ENTRY = 3.0  # more for a step, whose place is chosen too
MARGIN = 1.2  # take this many times the terms that show, since the next ones are rarely nil
TRIES = 6  # runs that a round tries exactly; it ends once half of them have failed
FIRST_LOOK = 128  # degrees that the columns share in the first screen, and the highest of all
DEGREE = 4  # of polynomials under a parent
PAIRS, TRIPLES = 48, 8  # the most relevant regressors, whose products are sought with no sign of a main effect
TERMS = 6.0  # the most that are selected, over the root of the rows
SETTLED = 0.3  # standard errors, and more for a strong link, by which further terms must move the link to be sought
RADIAL = 32  # functions in the first look. A fit with more terms than 2/3 of this gets one for each further term
CLEAR = 4.0  # standard errors from which Z has an effect on a target, or on its spread, or levels get fixed effects
WIDEST = 3.0  # the log of the most that a spread may differ from the usual

# The probes.
WEIGHTS = {  # by the features of the two sides; all but the first two count once for each way round
    ("trend", "trend"): 0.9,
    ("square", "square"): 0.03,
    ("square", "trend"): 0.03,
    ("slow", "trend"): 0.008,
    ("fast", "trend"): 0.005,
    ("own", "trend"): 0.018,
    ("trend", "trend by column"): 0.03,
    ("square", "trend by column"): 0.008,
    ("own", "trend by column"): 0.012,
    ("trend", "trend by pair"): 0.0075,
}
NEIGHBOURS_WEIGHT = 0.012  # of each neighbour test
TABLE_WEIGHT = 1.2  # of the G test that stands for both where all columns are discrete; set on simulated networks
LARGEST = 1.9  # standard deviations at which a square levels off, lest a few rows that both fits missed decide
NEIGHBOURS = 3.0, 10.0  # k over all rows, and within cells of Z
CELL = 11.0  # the most rows in such a cell, over the root of all rows
SHAPE = 8.0  # the weight in those cells of a fitted shape, which is a small share of its noise, beside a fitted value

# The bounds on bias.
MARGINAL = 12.0  # the product of a term's two t values at which it only just shows
BIAS = 0.7  # what the fit has missed, as a share of what such terms found
UNSURE = 0.25  # the error of a bound, as a share of its size
NEARBY = 2.3  # standard errors from which a covariance between rows that are near in Z counts
BEYOND = 2.0  # its rise from the next row to the row itself, as a multiple of its fall from the next to the one after
NEIGHBOUR_BIAS = 3.0  # what local shuffles miss of Z's effect, as a multiple of what they keep
