//! Hash-chained streams and versioned rows.
