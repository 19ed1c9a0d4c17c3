//! The shared formulas, for floats or for arrays of them.

use numpy::{PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::export;
use super::unknown;
use crate::formulas::{self, Outcomes, divide};
use crate::memory;

/// A float, or a float64 array.
enum Numbers<'py> {
    One(f64),
    Many(PyReadonlyArrayDyn<'py, f64>),
}

impl<'py> Numbers<'py> {
    #[inline]
    fn new(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let Ok(array) = object.cast::<numpy::PyUntypedArray>() else {
            return Ok(Self::One(object.extract()?));
        };
        Ok(Self::Many(match array.cast::<PyArrayDyn<f64>>() {
            Ok(floats) if array.is_c_contiguous() && array.is_aligned() => floats.try_readonly()?,
            _ => object.call_method1("astype", ("f8", "C"))?.extract()?,
        }))
    }

    #[inline]
    fn values(&self) -> PyResult<&[f64]> {
        match self {
            Self::One(value) => Ok(std::slice::from_ref(value)),
            Self::Many(array) => Ok(array.as_slice()?),
        }
    }

    fn shape(&self) -> &[usize] {
        match self {
            Self::One(_) => &[],
            Self::Many(array) => array.shape(),
        }
    }
}

/// Arguments of one shape. A float stands for that value everywhere.
struct Aligned<'a, const N: usize> {
    shape: &'a [usize],
    values: [&'a [f64]; N],
}

impl<'a, const N: usize> Aligned<'a, N> {
    #[inline]
    fn new(arguments: &'a [Numbers; N]) -> PyResult<Self> {
        let shapes = arguments.iter().map(Numbers::shape);
        let shape = shapes
            .clone()
            .max_by_key(|shape| shape.len())
            .unwrap_or_default();
        if shapes
            .into_iter()
            .any(|own| !own.is_empty() && own != shape)
        {
            return Err(PyValueError::new_err("the arrays differ in shape"));
        }
        let mut values = [&[][..]; N];
        for (values, argument) in values.iter_mut().zip(arguments) {
            *values = argument.values()?;
        }
        Ok(Self { shape, values })
    }

    #[inline(always)]
    fn at(&self, index: usize) -> [f64; N] {
        self.values
            .map(|values| values[index.min(values.len() - 1)])
    }

    /// The number of classes along the first axis, and the shape of what is left.
    fn classes(&self) -> PyResult<(usize, &'a [usize])> {
        let split = self
            .shape
            .split_first()
            .map(|(&classes, rest)| (classes, rest));
        split.ok_or_else(|| PyValueError::new_err("the classes must be an axis"))
    }
}

fn numbers<'py, const N: usize>(objects: [&Bound<'py, PyAny>; N]) -> PyResult<[Numbers<'py>; N]> {
    let mut found = [const { Numbers::One(0.0) }; N];
    for (slot, object) in found.iter_mut().zip(objects) {
        *slot = Numbers::new(object)?;
    }
    Ok(found)
}

#[inline]
fn shaped<'py>(
    py: Python<'py>,
    shape: &[usize],
    mut value: impl FnMut(usize) -> f64,
) -> PyResult<Bound<'py, PyAny>> {
    if shape.is_empty() {
        return value(0).into_bound_py_any(py);
    }
    let values = export(py, memory::collect((0..shape.iter().product()).map(value))?);
    match shape {
        [_] => Ok(values.into_any()),
        _ => Ok(values.reshape(shape)?.into_any()),
    }
}

#[pyfunction]
#[pyo3(signature = (name, parameter, tp, fp, fn_, tn, /))]
pub fn of_class<'py>(
    name: &str,
    parameter: f64,
    tp: &Bound<'py, PyAny>,
    fp: &Bound<'py, PyAny>,
    fn_: &Bound<'py, PyAny>,
    tn: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let formula: fn(Outcomes, f64) -> f64 = match name {
        "f1" => |class, _| divide(formulas::f1(class)),
        "precision" => |class, _| divide(formulas::precision(class)),
        "recall" => |class, _| divide(formulas::recall(class)),
        "fbeta" => |class, beta| divide(formulas::f_beta(class, beta)),
        "jaccard" => |class, _| divide(formulas::jaccard(class)),
        "fpr" => |class, _| divide(formulas::fpr(class)),
        "specificity" => |class, _| divide(formulas::specificity(class)),
        "youden" => |class, _| formulas::youden(class),
        "lr_positive" => |class, _| formulas::lr_positive(class),
        "lr_negative" => |class, _| formulas::lr_negative(class),
        "accuracy" => |class, _| divide(formulas::accuracy(&[class.mirrored(), class])),
        "mcc" => |class, _| formulas::matthews(&[class.mirrored(), class]),
        _ => return Err(unknown("formula", name)),
    };
    let (py, arguments) = (tp.py(), numbers([tp, fp, fn_, tn])?);
    let counts = Aligned::new(&arguments)?;
    shaped(py, counts.shape, |index| {
        let [tp, fp, fn_, tn] = counts.at(index);
        formula(Outcomes { tp, fp, fn_, tn }, parameter)
    })
}

/// Fills `classes` with the counts at one place of the axes after the first.
fn read_classes(counts: &Aligned<3>, count: usize, place: usize, classes: &mut Vec<Outcomes>) {
    let places = counts.values[0].len() / count.max(1);
    classes.clear();
    classes.extend((0..count).map(|class| {
        let [tp, fp, fn_] = counts.at(class * places + place);
        Outcomes {
            tp,
            fp,
            fn_,
            tn: 0.0,
        }
    }));
}

#[pyfunction]
#[pyo3(signature = (name, tp, fp, fn_, /))]
pub fn of_classes<'py>(
    name: &str,
    tp: &Bound<'py, PyAny>,
    fp: &Bound<'py, PyAny>,
    fn_: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let formula = match name {
        "balanced_accuracy" => formulas::balanced_accuracy,
        "mcc" => formulas::matthews,
        "kappa" => formulas::kappa,
        _ => return Err(unknown("formula", name)),
    };
    let (arguments, mut classes) = (numbers([tp, fp, fn_])?, Vec::new());
    let counts = Aligned::new(&arguments)?;
    let (count, shape) = counts.classes()?;
    shaped(tp.py(), shape, |place| {
        read_classes(&counts, count, place, &mut classes);
        formula(&classes)
    })
}

#[pyfunction]
#[pyo3(signature = (tp, fp, fn_, /))]
pub fn true_negatives<'py>(
    tp: &Bound<'py, PyAny>,
    fp: &Bound<'py, PyAny>,
    fn_: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let (arguments, mut classes) = (numbers([tp, fp, fn_])?, Vec::new());
    let counts = Aligned::new(&arguments)?;
    let (count, shape) = counts.classes()?;
    let places: usize = shape.iter().product();
    let mut found = memory::zeroed(count * places)?;
    for place in 0..places {
        read_classes(&counts, count, place, &mut classes);
        formulas::find_true_negatives(&mut classes);
        found[place..]
            .iter_mut()
            .step_by(places)
            .zip(&classes)
            .for_each(|(slot, class)| *slot = class.tn);
    }
    shaped(tp.py(), counts.shape, |index| found[index])
}

#[pyfunction]
#[pyo3(signature = (values, weights, /))]
pub fn class_mean<'py>(
    values: &Bound<'py, PyAny>,
    weights: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let arguments = numbers([values, weights])?;
    let aligned = Aligned::new(&arguments)?;
    let (count, shape) = aligned.classes()?;
    let places: usize = shape.iter().product();
    shaped(values.py(), shape, |place| {
        formulas::class_mean((0..count).map(|class| aligned.at(class * places + place).into()))
    })
}

#[pyfunction]
#[pyo3(signature = (name, first, second, /))]
pub fn of_pair<'py>(
    name: &str,
    first: &Bound<'py, PyAny>,
    second: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let formula = match name {
        "skill" => formulas::skill,
        "standardised_partial_auc" => formulas::standardised_partial_auc,
        _ => return Err(unknown("formula", name)),
    };
    let arguments = numbers([first, second])?;
    let aligned = Aligned::new(&arguments)?;
    shaped(first.py(), aligned.shape, |index| {
        let [first, second] = aligned.at(index);
        formula(first, second)
    })
}

#[pyfunction]
#[pyo3(signature = (shares, /))]
pub fn entropy(shares: &Bound<PyAny>) -> PyResult<f64> {
    Ok(formulas::entropy(
        Numbers::new(shares)?.values()?.iter().copied(),
    ))
}
