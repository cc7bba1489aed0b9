//! A draw from the prior as a sum of random features (Rahimi and Recht 2007).
//!
//! Each kernel can draw a complex function φ with E[φ(x)·φ̄(x′)] = k(x, x′): a wave for a
//! stationary kernel, and a real factor for the others. A product multiplies those of its factors,
//! and a sum within it picks one term. With z of modulus √2 and any phase, Re(zφ) then has the
//! covariance k exactly, for any number of features. More of them only make the draw more nearly
//! normal.
//!
//! `waves` evaluates the features of one term, `draw` draws them, and `sum` adds up all terms.

mod draw;
mod sum;
mod waves;

pub(crate) use sum::Features;
pub(super) use waves::Waves;
