"""R's formula language, compiled to a design that builds blocks of X."""
