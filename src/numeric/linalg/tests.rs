//! Residual tests, which hold for every back end and instruction set. Ratios are LAPACK's,
//! and must be under 30.

use ndarray::{Array1, Array2, Axis, ShapeBuilder, array, s};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{
    Lower, MANY_COLUMNS, matrix, multiply, multiply_add, product, semidefinite_root,
    symmetric_eigen,
};
use crate::error::Error;
use crate::numeric::simd::testing::{on_every_instruction_set, on_threads};

const EPSILON: f64 = f64::EPSILON;

/// Every remainder by the widths of tiles and vectors, and both sides of each block size.
fn sizes() -> impl Iterator<Item = usize> {
    (1..=34).chain([50, 119, 120, 121, 241, 255, 256, 257, 287, 288, 289, 387])
}

fn random(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = StdRng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns).f(), || rng.random_range(-1.0..1.0))
}

/// The largest sum of magnitudes in a column, or NaN.
fn norm(a: &Array2<f64>) -> f64 {
    let sums = a.abs().sum_axis(Axis(0));
    sums.into_iter().max_by(f64::total_cmp).unwrap_or(0.0)
}

#[track_caller]
fn assert_small(residual: Array2<f64>, scale: f64) {
    let ratio = norm(&residual) / (scale * EPSILON);
    assert!(ratio < 30.0, "ratio {ratio} at {:?}", residual.dim());
}

/// The lower triangle of `a`, with NaN everywhere else.
fn lower(a: &Array2<f64>) -> Lower {
    let mut lower = Lower::zeros(a.nrows());
    lower.padded_mut().fill(f64::NAN);
    for ((i, j), &value) in a.indexed_iter().filter(|((i, j), _)| i >= j) {
        lower[(i, j)] = value;
    }
    lower
}

fn triangle(l: &Lower) -> Array2<f64> {
    let n = l.size();
    Array2::from_shape_fn((n, n), |(i, j)| if i >= j { l[(i, j)] } else { 0.0 })
}

fn factor(a: &Array2<f64>) -> Lower {
    let mut l = lower(a);
    l.cholesky().unwrap();
    l
}

fn inverse(a: &Array2<f64>) -> Array2<f64> {
    let mut l = factor(a);
    l.invert();
    l.to_symmetric()
}

/// Eigenvalues that fall geometrically by `condition` in all, mixed by three reflections.
fn with_condition(n: usize, condition: f64) -> Array2<f64> {
    let mut a = Array2::from_diag(&Array1::geomspace(1.0, condition.recip(), n).unwrap());
    for seed in 0..3 {
        let v = random(n, 1, seed);
        let reflect = |a: Array2<f64>| &a - v.dot(&v.t().dot(&a)) * (2.0 / v.pow2().sum());
        a = reflect(reflect(a).reversed_axes());
    }
    (&a + &a.t()) / 2.0
}

/// The RBF covariance of `x`, in length scales, with the far tails cut off.
fn covariance(x: &Array1<f64>, noise: f64) -> Array2<f64> {
    let k = Array2::from_shape_fn((x.len(), x.len()), |(i, j)| {
        (-0.5 * (x[i] - x[j]).powi(2)).exp()
    });
    k.mapv(|k| if k < 1e-30 { 0.0 } else { k }) + Array2::<f64>::eye(x.len()) * noise
}

fn smooth(n: usize, noise: f64) -> Array2<f64> {
    covariance(&Array1::linspace(0.0, 5.0, n), noise)
}

fn matrices() -> impl Iterator<Item = Array2<f64>> {
    sizes().flat_map(|n| {
        [
            with_condition(n, 2.0),
            with_condition(n, 0.1 / EPSILON / n as f64),
            smooth(n, 1e-11),
        ]
    })
}

#[track_caller]
fn assert_factorises(l: &Lower, a: &Array2<f64>) {
    let l = triangle(l);
    assert!(l.diag().iter().all(|&pivot| pivot > 0.0));
    assert_small(l.dot(&l.t()) - a, a.nrows() as f64 * norm(a));
}

#[track_caller]
fn assert_solves(l: &Lower, a: &Array2<f64>, b: &Array2<f64>) {
    let mut x = b.clone();
    l.solve(x.view_mut());
    let t = triangle(l);
    assert_small(t.dot(&x) - b, norm(&t) * norm(&x));
    l.solve_transposed(x.view_mut());
    assert_small(a.dot(&x) - b, norm(a) * norm(&x));
}

#[test]
fn factors_and_solves_are_backward_stable() {
    on_every_instruction_set(&|| {
        for a in matrices() {
            let l = factor(&a);
            assert_factorises(&l, &a);
            for columns in [1, 3, 29] {
                assert_solves(&l, &a, &random(a.nrows(), columns, 1));
                assert_solves(&l, &a, &random(columns, a.nrows(), 1).reversed_axes());
            }
        }
    });
}

#[test]
fn solves_take_columns_on_both_sides_of_a_batch() {
    on_every_instruction_set(&|| {
        for n in [1, 9, 130] {
            let a = with_condition(n, 1e3);
            for columns in [MANY_COLUMNS - 1, MANY_COLUMNS, MANY_COLUMNS + 1] {
                assert_solves(&factor(&a), &a, &random(n, columns, 1));
                assert_solves(&factor(&a), &a, &random(columns, n, 1).reversed_axes());
            }
        }
    });
}

#[test]
fn skipping_zeros_loses_nothing() {
    on_every_instruction_set(&|| {
        // Bands, separate clusters, and a last row that reaches back to all of them.
        for (step, gap) in [(0.3, 0.0), (2.0, 0.0), (0.01, 50.0)] {
            let x = Array1::from_shape_fn(401, |i| step * i as f64 + gap * (i / 53 % 3) as f64);
            let mut a = covariance(&x, 0.1);
            a.slice_mut(s![400, ..400]).fill(1e-3);
            a.slice_mut(s![..400, 400]).fill(1e-3);
            let l = factor(&a);
            let m = inverse(&a);
            assert_factorises(&l, &a);
            assert_solves(&l, &a, &Array2::eye(401));
            assert_solves(&l, &a, &a.slice(s![.., ..;-3]).to_owned());
            assert_small(
                a.dot(&m) - Array2::<f64>::eye(401),
                401.0 * norm(&a) * norm(&m),
            );
        }
    });
}

#[test]
fn the_worst_condition_is_factorised_stably() {
    on_every_instruction_set(&|| {
        for n in sizes() {
            let mut a = with_condition(n, 1e3);
            // Graded rows give the condition without any pivot's being lost in rounding.
            let grades = Array1::geomspace(1.0, (1e4 * EPSILON).sqrt(), n).unwrap();
            a = a * &grades * grades.insert_axis(Axis(1));
            let l = factor(&a);
            assert_factorises(&l, &a);
            assert_solves(&l, &a, &a.dot(&random(n, 5, 2)));
        }
        for n in [2, 3, 5, 10, 50] {
            let a = with_condition(n, 0.1 / EPSILON);
            let l = factor(&a);
            assert_factorises(&l, &a);
            assert_solves(&l, &a, &a.dot(&random(n, 5, 2)));
        }
    });
}

#[test]
fn inverses_have_small_residuals() {
    on_every_instruction_set(&|| {
        for a in matrices() {
            let n = a.nrows();
            let m = inverse(&a);
            assert_small(
                a.dot(&m) - Array2::<f64>::eye(n),
                n as f64 * norm(&a) * norm(&m),
            );
            let mut w = factor(&a);
            let l = triangle(&w);
            w.invert_factor();
            let w = triangle(&w);
            assert_small(
                w.dot(&l) - Array2::<f64>::eye(n),
                n as f64 * norm(&l) * norm(&w),
            );
        }
    });
}

#[test]
fn a_change_of_units_changes_nothing() {
    on_every_instruction_set(&|| {
        let a = covariance(&Array1::range(0.0, 30.0, 0.1), 0.01);
        let expected = inverse(&a);
        for unit in [2_f64.powi(-600), 2_f64.powi(600)] {
            assert_small(inverse(&(&a * unit)) * unit - &expected, norm(&expected));
        }
        let mut b = random(300, 1, 3) * array![1e-100, 1.0, 1e100, 0.0, 1.0, 1.0];
        factor(&a).solve(b.view_mut());
        let [small, plain] = [0, 1].map(|j| b.slice(s![.., j..j + 1]).to_owned());
        assert_small(small * 1e100 - &plain, 100.0 * norm(&plain));
    });
}

#[test]
fn the_log_determinant_is_that_of_the_eigenvalues() {
    on_every_instruction_set(&|| {
        let expected = -0.5 * 20.0 * 1e4_f64.ln();
        assert!((factor(&with_condition(20, 1e4)).log_determinant() - expected).abs() < 1e-10);
    });
}

#[test]
fn singular_indefinite_and_non_finite_matrices_are_refused() {
    on_every_instruction_set(&|| {
        for n in [2, 7, 200, 301] {
            let mut repeated = Array1::range(0.0, n as f64, 1.0);
            repeated[n - 1] = repeated[n - 2];
            let refused = |a| lower(&a).cholesky() == Err(Error::NotPositiveDefinite);
            assert!(refused(covariance(&repeated, 0.0)));
            for value in [2.0, f64::NAN, f64::INFINITY] {
                let mut a = Array2::eye(n);
                a[(n - 1, 0)] = value;
                assert!(refused(a));
            }
        }
    });
}

#[test]
fn empty_matrices_pass_through() {
    on_every_instruction_set(&|| {
        let mut l = Lower::zeros(0);
        l.cholesky().unwrap();
        l.solve(matrix(0, 3).view_mut());
        l.invert_factor();
        l.invert();
        assert_eq!(l.log_determinant(), 0.0);
        assert!(symmetric_eigen(&l).unwrap().0.is_empty());
        assert_eq!(
            product(matrix(2, 0).view(), matrix(0, 3).view()),
            matrix(2, 3)
        );
    });
}

#[test]
fn the_upper_triangle_has_no_effect() {
    on_every_instruction_set(&|| {
        for n in [3, 13, 203, 301] {
            let a = smooth(n, 0.1);
            let [clean, dirty] = [Lower::from_fn(n, |i, j| a[(i, j)]), lower(&a)].map(|mut l| {
                l.add_outer(0.5, random(n, 3, 4).view());
                l.cholesky().unwrap();
                l.invert();
                l.to_symmetric()
            });
            assert_eq!(clean, dirty);
        }
    });
}

#[test]
fn a_banded_covariance_leaves_no_subnormals() {
    on_every_instruction_set(&|| {
        for (n, step) in [(600, 0.1), (600, 3.0)] {
            let a = covariance(&(Array1::range(0.0, n as f64, 1.0) * step), 0.01);
            let l = factor(&a);
            let mut x = a.slice(s![.., ..1]).mapv(f64::sqrt);
            l.solve(x.view_mut());
            assert!(!triangle(&l).iter().chain(&x).any(|x| x.is_subnormal()));
            #[cfg(not(feature = "lapack"))]
            assert!(!inverse(&a).iter().any(|x| x.is_subnormal()));
        }
    });
}

#[test]
fn results_do_not_depend_on_the_pool_even_inside_its_tasks() {
    on_every_instruction_set(&|| {
        let a = smooth(530, 1.0);
        let expected = on_threads(1, || inverse(&a));
        for count in [2, 16] {
            let (first, second) = on_threads(count, || rayon::join(|| inverse(&a), || inverse(&a)));
            assert_eq!(first, second);
            assert_small(first - &expected, 530.0 * norm(&expected));
            on_threads(count, || {
                assert_solves(&factor(&a), &a, &random(530, 150, 5))
            });
        }
    });
}

#[test]
#[ignore = "slow"]
fn two_large_clusters_are_factorised_on_eight_threads() {
    on_every_instruction_set(&|| {
        let mut x = random(5003, 1, 6).remove_axis(Axis(1));
        x.slice_mut(s![2400..]).mapv_inplace(|x| x + 100.0);
        let a = covariance(&x, 1e-6);
        let l = on_threads(8, || factor(&a));
        assert_factorises(&l, &a);
        on_threads(8, || assert_solves(&l, &a, &random(5003, 70, 7)));
    });
}

/// `a` by rows, by columns, and as part of a larger matrix by rows and by columns.
fn layouts(a: &Array2<f64>) -> [Array2<f64>; 4] {
    let (rows, columns) = a.dim();
    [(0, false), (0, true), (3, false), (3, true)].map(|(margin, by_columns)| {
        let shape = (rows + margin, columns + margin).set_f(by_columns);
        let mut copy = Array2::from_elem(shape, f64::NAN).slice_move(s![..rows, ..columns]);
        copy.assign(a);
        copy
    })
}

#[test]
fn products_agree_with_ndarray_in_every_shape_and_layout() {
    on_every_instruction_set(&|| {
        let thin = [1, 2, 4, 5, 29];
        let thin = thin.map(|m| thin.map(|k| thin.map(|n| (m, k, n))));
        let large = [(300, 90, 70), (218, 9, 441), (130, 433, 9), (1, 1100, 1000)];
        for &(m, k, n) in thin.as_flattened().as_flattened().iter().chain(&large) {
            let a = random(m, k, 8);
            let b = random(k, n, 9);
            let expected = 3.0 * a.dot(&b);
            let scale = norm(&a) * norm(&b);
            let lefts = layouts(&a);
            let rights = layouts(&b);
            for (turn, (a, b)) in lefts
                .iter()
                .flat_map(|a| rights.iter().map(move |b| (a, b)))
                .enumerate()
            {
                let outs = layouts(&Array2::from_elem((m, n), f64::NAN));
                for mut out in outs.into_iter().skip(turn % 3).take(2) {
                    multiply(out.view_mut(), a.view(), b.view());
                    multiply_add(out.view_mut(), 2.0, a.view(), b.view());
                    assert_small(out - &expected, scale);
                }
            }
            for a in lefts {
                let mut outer = Lower::zeros(m);
                outer.add_outer(-2.0, a.view());
                assert_small(outer.to_symmetric() + 2.0 * a.dot(&a.t()), (m * k) as f64);
            }
        }
    });
}

#[test]
fn eigenvectors_are_orthonormal_and_ascend() {
    on_every_instruction_set(&|| {
        for n in [1, 2, 3, 10, 21, 50, 150] {
            let thin = random(n, 2, 12);
            let grades = Array1::geomspace(1e-60, 1.0, n).unwrap();
            // Wilkinson's matrix has eigenvalues in very close pairs.
            let wilkinson = Array2::from_shape_fn((n, n), |(i, j)| match i.abs_diff(j) {
                0 => i.abs_diff(n / 2) as f64,
                distance => f64::from(distance == 1),
            });
            for a in [
                with_condition(n, 1e12) - Array2::<f64>::eye(n) * 0.01,
                with_condition(n, 1e3) * &grades * grades.view().insert_axis(Axis(1)),
                with_condition(n, 2.0) * 1e-280,
                with_condition(n, 2.0) * 1e280,
                thin.dot(&thin.t()),
                smooth(n, 0.0),
                wilkinson,
                Array2::eye(n),
                Array2::ones((n, n)),
                Array2::zeros((n, n)),
            ] {
                let (values, q) = symmetric_eigen(&lower(&a)).unwrap();
                assert!(values.iter().is_sorted());
                assert_small(q.t().dot(&q) - Array2::<f64>::eye(n), n as f64);
                assert_small(
                    (&q * &values).dot(&q.t()) - &a,
                    n as f64 * norm(&a).max(1e-290),
                );
            }
        }
        assert!(symmetric_eigen(&lower(&array![[f64::NAN]])).is_err());
    });
}

#[test]
fn second_differences_have_their_known_eigenvalues() {
    on_every_instruction_set(&|| {
        let a = Lower::from_fn(40, |i, j| [2.0, -1.0, 0.0][(i - j).min(2)]);
        for (k, value) in (1..).zip(symmetric_eigen(&a).unwrap().0) {
            let angle = f64::from(k) * std::f64::consts::PI / 41.0;
            assert!((value - (2.0 - 2.0 * angle.cos())).abs() < 1e-14);
        }
    });
}

#[test]
fn roots_of_singular_matrices_find_the_rank_in_any_units() {
    on_every_instruction_set(&|| {
        for (n, rank) in [(1, 1), (5, 0), (9, 2), (64, 64), (150, 64), (150, 70)] {
            let g = random(n, rank, 10);
            let a = g.dot(&g.t());
            let powers = (0..n).map(|i| 10_f64.powi(i as i32 % 5 * 20 - 40));
            for units in [Array1::ones(n), Array1::from_iter(powers)] {
                let rows = units.view().insert_axis(Axis(1));
                let root =
                    semidefinite_root((&a * &units * rows).view(), &vec![0.0; n]).unwrap() / rows;
                assert_eq!(root.ncols(), rank);
                assert_small(root.dot(&root.t()) - &a, n as f64 * norm(&a).max(1.0));
            }
        }
    });
}

#[test]
fn roots_give_repeated_points_the_same_row() {
    on_every_instruction_set(&|| {
        let a = covariance(
            &Array1::from_shape_fn(200, |i| (i % 100) as f64 / 10.0),
            0.0,
        );
        let root = semidefinite_root(a.view(), &[1.0; 200]).unwrap();
        assert_small(root.dot(&root.t()) - &a, 200.0 * norm(&a));
        assert!(norm(&(&root.slice(s![..100, ..]) - &root.slice(s![100.., ..]))) < 1e-6);
    });
}

#[test]
fn roots_of_indefinite_matrices_are_refused() {
    on_every_instruction_set(&|| {
        for value in [1.1, f64::NAN, f64::INFINITY] {
            assert!(
                semidefinite_root(array![[1.0, value], [value, 1.0]].view(), &[1.0; 2]).is_err()
            );
        }
    });
}

#[test]
fn appended_rows_extend_the_factor_with_little_spare_storage() {
    on_every_instruction_set(&|| {
        let a = smooth(300, 1e-6);
        let mut l = Lower::zeros(0);
        let mut moves = 0;
        for k in [1, 0, 7, 30].into_iter().chain([1; 262]) {
            let n = l.size();
            let stride = l.stride();
            let mut cross = a.slice(s![..n, n..n + k]).to_owned();
            l.solve(cross.view_mut());
            let schur = &a.slice(s![n..n + k, n..n + k]) - cross.t().dot(&cross);
            l.append(cross.view(), &factor(&schur));
            moves += usize::from(l.stride() != stride);
            assert!(l.stride() <= l.size() * 9 / 8 + 16);
        }
        assert!(moves < 20);
        assert_factorises(&l, &a);
        l.invert();
        let m = l.to_symmetric();
        assert_small(
            a.dot(&m) - Array2::<f64>::eye(300),
            300.0 * norm(&a) * norm(&m),
        );
    });
}

#[test]
fn removed_rows_leave_the_factor_of_the_rest() {
    on_every_instruction_set(&|| {
        let mut a = smooth(70, 1e-11);
        let mut l = factor(&a);
        for row in [69, 0, 33]
            .into_iter()
            .chain((2..=67).rev().map(|n| 101 % n))
        {
            l.remove(row);
            a.remove_index(Axis(0), row);
            a.remove_index(Axis(1), row);
            assert_factorises(&l, &a);
        }
        l.remove(0);
        assert_eq!(l.size(), 0);
    });
}
