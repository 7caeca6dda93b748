"""A `MeterBlock` in, one row of features per meter out."""
