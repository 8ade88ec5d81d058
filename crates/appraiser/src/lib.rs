//! Scores the intensity and valence of a user's text.
