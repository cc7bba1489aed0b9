//! How readings differ with distance, in the data and under the model.

use std::fmt;

use ndarray::{Array1, Array2, Axis, s};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::index;

use super::Posterior;
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::kernel::{Leaf, Pattern};
use crate::model::LatentTargets;
use crate::model::likelihood::Normal;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::rounded::Rounded;
use crate::numeric::slices;

/// The most rows whose pairs are taken. They give two million.
const MOST_ROWS: usize = 2000;

/// More bins than this would be mostly empty.
const MOST_BINS: usize = 10_000;

/// Half the mean squared difference of two readings, by their distance, from [`Posterior::variogram`]. Each field
/// has an entry for each bin that holds a pair, the nearest first. It prints as a table.
#[doc(alias = "semivariogram")]
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Variogram {
    /// The mean distance of the pairs.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub distance: Array1<f64>,
    /// The number of pairs.
    pub pairs: Vec<usize>,
    /// The mean of ½·(rᵢ − rⱼ)² over them.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub data: Array1<f64>,
    /// What the model expects of that mean, before it has seen the data.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub model: Array1<f64>,
}

/// The sums over the pairs in one bin.
#[derive(Clone, Copy, Default)]
struct Bin {
    pairs: usize,
    distance: f64,
    data: f64,
    model: f64,
}

impl Posterior {
    /// [`Self::variogram_within`], with a reach of half the greatest distance between two rows. Few pairs are further
    /// apart than that.
    ///
    /// **Cost:** as [`Self::variogram_within`].
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Matern32, Noise};
    ///
    /// let x: Vec<f64> = (0..200).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| (x / 5.0).sin() + 0.3 * (x * x).sin()).collect();
    /// let variogram = GaussianProcess::new(Matern32::new() + Noise::new()).fit(&x, &y)?.variogram(30)?;
    /// assert!((variogram.data[0] / variogram.model[0] - 1.0).abs() < 0.3);
    /// println!("{variogram}");
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::variogram_within`].
    pub fn variogram(&self, bins: usize) -> Result<Variogram> {
        self.binned(None, bins)
    }

    /// The variogram of the data beside the model's, in so many equal `bins` of distance from 0 to `reach`.
    ///
    /// The residuals r are what a least-squares fit of the mean leaves, on the scale of any transform. The model's
    /// side is over the same pairs and allows for that fit, so the two compare directly under any kernel. They
    /// should agree at short distances, which settle the predictions between rows. At long ones a single field
    /// strays far from its expectation.
    ///
    /// Distance is measured along the columns that the kernel treats as coordinates, and on a sphere in degrees. If
    /// there are more than 2,000 rows, 2,000 of them are drawn at random.
    ///
    /// **Cost:** O(min(n, 2,000)²) time and memory, on any solver.
    ///
    /// # Errors
    /// If `bins` is not from 1 to 10,000 or `reach` is not positive; unless the readings are plain measurements of
    /// one output; or if no term of the kernel depends on distance.
    pub fn variogram_within(&self, reach: f64, bins: usize) -> Result<Variogram> {
        if !(reach > 0.0 && reach.is_finite()) {
            let problem = format!("is {reach:?}");
            return Err(Error::argument(
                "reach",
                problem,
                "give a positive distance",
            ));
        }
        self.binned(Some(reach), bins)
    }

    fn binned(&self, reach: Option<f64>, count: usize) -> Result<Variogram> {
        if !(1..=MOST_BINS).contains(&count) {
            let remedy = format!("ask for 1 to {MOST_BINS}");
            return Err(Error::argument("bins", format!("is {count}"), remedy));
        }
        let model = &self.model;
        if !model.is_of_measurements() || model.has_intervals || model.expression.outputs.is_some()
        {
            return Err(Error::unsupported(
                "a variogram needs plain measurements of one output",
                "check the model with `leave_one_out_scores` or `cross_validate`",
            ));
        }
        let all = &self.solution()?.targets;
        let rows = index::sample(
            &mut StdRng::seed_from_u64(0),
            all.rows(),
            all.rows().min(MOST_ROWS),
        );
        let targets = LatentTargets {
            data: all.data.select(&rows.into_vec()),
            ..all.clone()
        };
        let (residuals, covariance) = self.around_trend(&targets)?;
        let distances = self.distances(&targets.data.x)?;
        let reach =
            reach.unwrap_or_else(|| 0.5 * distances.fold(0.0, |far: f64, &own| far.max(own)));

        let mut bins = vec![Bin::default(); count];
        for ((i, j), &distance) in distances
            .indexed_iter()
            .filter(|&((i, j), &own)| j < i && own <= reach)
        {
            let bin = &mut bins[((distance / reach * count as f64) as usize).min(count - 1)];
            bin.pairs += 1;
            bin.distance += distance;
            bin.data += 0.5 * (residuals[i] - residuals[j]).powi(2);
            bin.model += 0.5 * (covariance[(i, i)] + covariance[(j, j)]) - covariance[(j, i)];
        }
        bins.retain(|bin| bin.pairs > 0);
        let means =
            |of: fn(&Bin) -> f64| bins.iter().map(|bin| of(bin) / bin.pairs as f64).collect();
        Ok(Variogram {
            distance: means(|bin| bin.distance),
            pairs: bins.iter().map(|bin| bin.pairs).collect(),
            data: means(|bin| bin.data),
            model: means(|bin| bin.model),
        })
    }

    /// The residuals Pr of some `targets` and their covariance PKP, where P = I − QQᵀ takes out the mean's basis Q.
    /// The kernel is at its estimates, without the widening that predictions have.
    fn around_trend(&self, targets: &LatentTargets) -> Result<(Array1<f64>, Array2<f64>)> {
        let x = targets.data.x.all();
        let prior = self.model.covariance(self.estimates.clone());
        let mut covariance = prior.signal().matrix(x, x);
        let density = targets.family.density();
        let known = Normal {
            mean: 0.0,
            variance: 0.0,
        };
        for (i, noise) in prior
            .row_noise(x, targets.design().noise)
            .into_iter()
            .enumerate()
        {
            covariance[(i, i)] += density
                .moments(self.model.reading(&self.estimates, noise), known)
                .1;
        }
        let residuals =
            Array1::from(targets.data.y.values.clone()) - Array1::from(targets.offsets()?);

        let columns = targets.trend.basis_beside_zeros(x);
        let mut basis = columns.slice(s![.., ..-1]).t().to_owned();
        let products = basis.dot(&basis.t());
        let mut factor = Lower::from_fn(products.nrows(), |i, j| products[(i, j)]);
        if products.is_empty() || factor.cholesky().is_err() {
            return Ok((residuals, covariance));
        }
        factor.solve(basis.view_mut());
        for _ in 0..2 {
            let along = basis.dot(&covariance);
            linalg::multiply_add(covariance.view_mut(), -1.0, basis.t(), along.view());
            covariance = covariance.reversed_axes();
        }
        Ok((
            &residuals - &basis.t().dot(&basis.dot(&residuals)),
            covariance,
        ))
    }

    /// Those between all the points of `x`.
    fn distances(&self, x: &Points) -> Result<Array2<f64>> {
        let has_distance = |leaf: &&Leaf| {
            leaf.reads_columns()
                && !leaf.is_label()
                && matches!(leaf.pattern(), Pattern::Stationary | Pattern::Walk)
        };
        let leaves = Vec::from_iter(
            self.model
                .expression
                .signal
                .leaves()
                .into_iter()
                .filter(has_distance),
        );
        let mut columns = Vec::from_iter(leaves.iter().flat_map(|leaf| leaf.columns.clone()));
        columns.sort_unstable();
        columns.dedup();
        if columns.is_empty() {
            let remedy = "add one that does, such as `Matern32`";
            return Err(Error::unsupported(
                "no term of the kernel depends on distance",
                remedy,
            ));
        }
        let on_sphere = leaves.iter().find(|leaf| leaf.is_on_sphere());
        let places =
            match on_sphere.and_then(|leaf| Some((leaf.frame(&self.estimates)?, &leaf.columns))) {
                Some((sphere, own)) => sphere.embed(x.all().showing(own)),
                None => Points::from_view(x.view().select(Axis(1), &columns).view()),
            };
        let size = slices::largest(places.as_slice()).max(f64::MIN_POSITIVE);
        let units = Vec::from_iter((0..places.columns()).map(|c| (c, size)));
        let mut distances = Array2::zeros((x.rows(), x.rows()));
        for (row, mut out) in distances.outer_iter_mut().enumerate() {
            out.assign(&(size * Array1::from(places.squared_distances(row, &units)).sqrt()));
        }
        Ok(distances)
    }
}

impl fmt::Display for Variogram {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{:>10} {:>10} {:>10} {:>10}",
            "distance", "pairs", "data", "model"
        )?;
        let both = self.data.iter().zip(&self.model);
        for ((distance, pairs), (data, model)) in self.distance.iter().zip(&self.pairs).zip(both) {
            let [distance, data, model] = [distance, data, model].map(|&x| Rounded(x).to_string());
            write!(f, "\n{distance:>10} {pairs:>10} {data:>10} {model:>10}")?;
        }
        Ok(())
    }
}
