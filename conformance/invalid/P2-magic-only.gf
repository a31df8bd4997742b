‰GFMT
