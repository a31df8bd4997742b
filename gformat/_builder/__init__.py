"""The pipeline that makes files: plan, scatter, sort, assemble."""
