//! How close predictions from the nearest rows come to exact ones, by a check on the data.

use super::metric::{Lattice, Neighbourhoods};
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::linalg::Lower;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel;
use crate::solver::Design;

/// The rows that are predicted, and the nearest others from which that counts as exact.
const PROBES: usize = 16;
const REFERENCE: usize = 1200;

impl Neighbourhoods {
    /// How far predictions from each of some `counts` of neighbours are from exact ones, as a root
    /// mean square in deviations of a new reading. There is no answer if the check does not fit.
    ///
    /// The mean square by which two nested predictions differ is the difference of their variances,
    /// so one factorisation of a row's neighbours, the nearest first, gives that for every number
    /// of them.
    pub(crate) fn errors<const N: usize>(
        &self,
        counts: [usize; N],
        covariance: &Covariance,
        design: Design,
        limit: MemoryLimit,
    ) -> Result<Option<[f64; N]>> {
        let x = design.x;
        let n = design.rows();
        let fits = |&size: &usize| limit.fits((size, 3 * size / 2 * parallel::threads(usize::MAX)));
        let Some(size) = [REFERENCE, REFERENCE / 3]
            .into_iter()
            .find(fits)
            .map(|size| size.min(n - 1))
        else {
            return Ok(None);
        };
        let places = Lattice::new(x, &self.scales, &self.frame).places(x.all());
        let order = places.sorted();
        let units = Vec::from_iter((0..places.columns()).map(|c| (c, 1.0)));
        let noise = design.row_noise(covariance, 0..n);
        let totals = design.variances(covariance);
        let excesses = parallel::map(0..PROBES, usize::MAX, |probe| -> Result<_> {
            let row = order[(2 * probe + 1) * n / (2 * PROBES)];
            let squares = places.squared_distances(row, &units);
            let mut near = Vec::from_iter((0..n).filter(|&other| other != row));
            let key = |&other: &usize| (squares[other].to_bits(), other);
            near.select_nth_unstable_by_key(size - 1, key);
            near.truncate(size);
            near.sort_unstable_by_key(key);
            let points = x.select(&near);
            let mut factor = Lower::zeros(size);
            let steady = Vec::from_iter(
                near.iter()
                    .map(|&other| noise[other].max(1e-10 * totals[other])),
            );
            covariance
                .signal()
                .fill_lower(points.all(), &steady, &mut factor);
            factor.cholesky()?;
            let mut gains = covariance
                .signal()
                .matrix(points.all(), x.block(row..row + 1));
            factor.solve(gains.view_mut());
            let gains = gains.pow2().into_raw_vec_and_offset().0;
            let variance = (totals[row] - gains.iter().sum::<f64>())
                .max(1e-10 * totals[row])
                .max(f64::MIN_POSITIVE);
            Ok(counts.map(|count| gains.iter().skip(count).sum::<f64>() / variance))
        });
        let excesses = excesses.into_iter().collect::<Result<Vec<_>>>()?;
        let mean_square =
            |k: usize| excesses.iter().map(|each| each[k]).sum::<f64>() / PROBES as f64;
        Ok(Some(std::array::from_fn(|k| mean_square(k).sqrt())))
    }
}
