use eval::statistics::{Paired, agreement};

fn assert_near(value: f64, expected: f64, within: f64) {
    assert!((value - expected).abs() < within, "{value} is not {expected}");
}

/// Student's sleep data, from 1908.
#[test]
fn the_paired_test_gives_the_published_value() {
    let test = Paired::test(&[1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]).unwrap();
    assert_near(test.mean, 1.58, 1e-9);
    assert_near(test.p, 0.002833, 1e-6);
    assert_near(test.interval[0], 0.95, 0.04);
    assert_near(test.interval[1], 2.38, 0.04);
}

#[test]
fn too_little_data_or_no_difference_shows_nothing() {
    assert_eq!((Paired::test(&[]), Paired::test(&[1.0])), (None, None));
    assert_eq!(Paired::test(&[0.0; 5]).unwrap().p, 1.0);
    assert_eq!(Paired::test(&[1.0; 5]).unwrap().interval, [1.0, 1.0]);
    assert_eq!((agreement([vec![3.0, 3.0], vec![3.0, 3.0]]), agreement([vec![1.0], vec![5.0]])), (None, None));
}

/// Krippendorff's own example, with missing ratings.
#[test]
fn agreement_gives_the_published_value() {
    let units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"];
    let ratings = |unit: &str| unit.bytes().map(|digit| f64::from(digit - b'0')).collect();
    assert_near(agreement(units.map(ratings)).unwrap(), 0.849, 0.001);
}
