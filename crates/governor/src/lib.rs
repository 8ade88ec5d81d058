//! A homeostatic controller: three numbers in, a posture out.
