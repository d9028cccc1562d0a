site_name: hatmatrix
theme: readthedocs
nav:
  - index.md
  - tutorial.md
  - from-r.md
  - from-statsmodels.md
  - formulas.md
  - glm.md
  - ridge.md
  - departures.md
  - reproducibility.md
  - files.md
  - large-data.md
  - command-line.md
  - speed.md
  - api.md
  - architecture.md
