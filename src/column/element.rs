//! The dtypes that a column can hold, and what each means as a number, a label and a rank.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

/// Evaluates an expression with `$T` naming the [`Element`] of a [`Dtype`].
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!(@each $dtype, $T, $body, Bool $crate::column::Bool, I8 i8, I16 i16, I32 i32,
            I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 $crate::column::Half, F32 f32, F64 f64)
    };
    (@each $dtype:expr, $T:ident, $body:expr, $($name:ident $type:ty),*) => {
        match $dtype {
            $($crate::column::Dtype::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_element;

impl Dtype {
    pub fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The gap between 1 and the next float. Integers count as float64.
    pub fn epsilon(self) -> f64 {
        match self {
            Self::F16 => 1.0 / 1024.0,
            Self::F32 => f32::EPSILON.into(),
            _ => f64::EPSILON,
        }
    }

    /// Integers count as float64.
    pub fn precision(self) -> Precision {
        match self {
            Self::F16 => Precision::Half,
            Self::F32 => Precision::Single,
            _ => Precision::Double,
        }
    }

    /// A type for the values of both. It is exact unless it turns huge integers into floats.
    pub fn common(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::F16, Self::F32) | (Self::F32, Self::F16) => Self::F32,
            _ if self.is_float() || other.is_float() => Self::F64,
            (Self::U64, rest) | (rest, Self::U64) if rest.is_signed() => Self::F64,
            (Self::U64, _) | (_, Self::U64) => Self::U64,
            _ => Self::I64,
        }
    }
}

/// The float type that some values were rounded to. NumPy has no bfloat16, so those arrive as
/// singles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Bfloat16,
    Half,
    Single,
    Double,
}

impl Precision {
    #[inline(always)]
    pub fn round(self, value: f64) -> f64 {
        // The gap between 1 and the next float, and the powers of two at the ends of the range.
        let (epsilon, lowest, beyond) = match self {
            Self::Bfloat16 => (1.0 / 128.0, f32::MIN_POSITIVE.into(), 2.0_f64.powi(128)),
            Self::Half => (1.0 / 1024.0, 1.0 / 16384.0, 65536.0),
            Self::Single => return (value as f32).into(),
            Self::Double => return value,
        };
        let within = value.clamp(-beyond, beyond);
        let power = f64::from_bits(within.to_bits() & f64::INFINITY.to_bits());
        let gap = power.max(lowest) * epsilon;
        let rounded = (within / gap).round_ties_even() * gap;
        match rounded.abs() < beyond {
            true => rounded,
            false => f64::INFINITY.copysign(value),
        }
    }
}

/// Views read `DTYPE.size()` bytes from each element, so no other module may add a type.
mod sealed {
    pub trait Sealed {}
}

macro_rules! seal {
    ($($type:ty),*) => {$(impl sealed::Sealed for $type {})*};
}
seal!(Bool, i8, i16, i32, i64, u8, u16, u32, u64, Half, f32, f64);

/// All methods are free of branches, so that loops over them vectorise.
pub trait Element: sealed::Sealed + Pod + PartialEq + Send + Sync {
    const DTYPE: Dtype;

    fn float(self) -> f64;

    fn is_finite(self) -> bool {
        true
    }

    /// The value as a class label, and whether it is one.
    fn label(self) -> (i64, bool);

    /// The value that stands for a label, if this type has one.
    fn from_label(label: i64) -> Option<Self>;

    /// An integer that orders and ties as the value does. It fits in a signed integer of the
    /// element's own width.
    fn key(self) -> i64;

    fn from_key(key: i64) -> Self;
}

macro_rules! integer_elements {
    ($($type:ty, $dtype:ident, $bias:expr;)*) => {$(
        impl Element for $type {
            const DTYPE: Dtype = Dtype::$dtype;

            #[inline(always)]
            fn float(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn label(self) -> (i64, bool) {
                (self as i64, i128::from(self) <= i128::from(i64::MAX))
            }

            fn from_label(label: i64) -> Option<Self> {
                Self::try_from(label).ok()
            }

            #[inline(always)]
            fn key(self) -> i64 {
                (self as i64).wrapping_add($bias as i64)
            }

            #[inline(always)]
            fn from_key(key: i64) -> Self {
                key.wrapping_sub($bias as i64) as Self
            }
        }
    )*};
}

integer_elements! {
    i8, I8, 0;
    i16, I16, 0;
    i32, I32, 0;
    i64, I64, 0;
    u8, U8, i8::MIN;
    u16, U16, i16::MIN;
    u32, U32, i32::MIN;
    u64, U64, i64::MIN;
}

/// Floats are sign and magnitude. Negating the magnitude gives an integer of the same order, and
/// folds -0.0 into 0.0.
macro_rules! float_keys {
    ($signed:ty) => {
        #[inline(always)]
        fn key(self) -> i64 {
            let bits: $signed = bytemuck::cast(self);
            let magnitude = bits & <$signed>::MAX;
            i64::from(if bits < 0 { -magnitude } else { magnitude })
        }

        #[inline(always)]
        fn from_key(key: i64) -> Self {
            let key = key as $signed;
            bytemuck::cast(key.wrapping_abs() | (key & <$signed>::MIN))
        }

        #[inline(always)]
        fn label(self) -> (i64, bool) {
            let value = self.float();
            let label = value as i64;
            (label, (label as f64 == value) & (label != i64::MAX))
        }
    };
}

macro_rules! float_elements {
    ($($type:ty, $dtype:ident, $signed:ty;)*) => {$(
        impl Element for $type {
            const DTYPE: Dtype = Dtype::$dtype;

            float_keys!($signed);

            #[inline(always)]
            fn float(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn is_finite(self) -> bool {
                self.abs() < Self::INFINITY
            }

            fn from_label(label: i64) -> Option<Self> {
                Some(label as Self).filter(|value| value.label() == (label, true))
            }
        }
    )*};
}

float_elements! {
    f32, F32, i32;
    f64, F64, i64;
}

/// An IEEE 754 half-precision float.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Half(pub u16);

impl Half {
    /// A half's bits, moved into place in a single, read as its value divided by this.
    const RESCALE: f32 = (1_u128 << 112) as f32;
    const EXPONENT: u16 = 0x7c00;
}

impl PartialEq for Half {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Element for Half {
    const DTYPE: Dtype = Dtype::F16;

    float_keys!(i16);

    #[inline(always)]
    fn float(self) -> f64 {
        let bits = u32::from(self.0);
        let special = if self.is_finite() { 0 } else { 0x7f80_0000 };
        let single = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | special;
        f64::from(f32::from_bits(single)) * f64::from(Self::RESCALE)
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.0 & Self::EXPONENT != Self::EXPONENT
    }

    fn from_label(label: i64) -> Option<Self> {
        let single = (label as f32 / Self::RESCALE).to_bits();
        let half = Self((single >> 16 & 0x8000 | single >> 13 & 0x7fff) as u16);
        Some(half).filter(|half| half.label() == (label, true))
    }
}

/// A NumPy bool. Any byte but zero is true, so it cannot be read as a Rust `bool`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bool(pub u8);

impl PartialEq for Bool {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.0 == 0) == (other.0 == 0)
    }
}

impl Element for Bool {
    const DTYPE: Dtype = Dtype::Bool;

    #[inline(always)]
    fn float(self) -> f64 {
        f64::from(self.0 != 0)
    }

    #[inline(always)]
    fn label(self) -> (i64, bool) {
        (self.key(), true)
    }

    fn from_label(label: i64) -> Option<Self> {
        matches!(label, 0 | 1).then_some(Self(label as u8))
    }

    #[inline(always)]
    fn key(self) -> i64 {
        i64::from(self.0 != 0)
    }

    #[inline(always)]
    fn from_key(key: i64) -> Self {
        Self(key as u8)
    }
}
