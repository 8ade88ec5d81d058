//! Logistic regression by AdaGrad. A text's label trains its strongest sentence, as inference reads it.

use appraiser::features::{BUCKETS, Sink, extract};
use appraiser::lexicon::Lexicon;
use appraiser::model::{HEADS, PRIOR, WEIGHT_STEP, probability};

use crate::corpus::Example;
use crate::templates::Random;

const EPOCHS: usize = 6;
const RATE: f32 = 0.2;
/// AdaGrad's starting sum, which keeps one sighting of a rare feature from moving it far.
const CAUTION: f32 = 30.0;

type Sentence = Vec<(usize, f32)>;

#[derive(Default)]
struct Sentences {
    done: Vec<Sentence>,
    open: Sentence,
}

impl Sink for Sentences {
    fn feature(&mut self, bucket: usize, count: i32) {
        self.open.push((bucket, count as f32));
    }

    fn sentence(&mut self, scale: f64) {
        self.done.push(self.open.drain(..).map(|(bucket, count)| (bucket, count * scale as f32)).collect());
    }
}

struct Head {
    weights: Vec<f32>,
    squared_gradients: Vec<f32>,
}

impl Head {
    fn learn(&mut self, sentences: &[Sentence], target: f32, importance: f32) {
        let sum = |sentence: &Sentence| sentence.iter().map(|&(at, value)| self.weights[at] * value).sum::<f32>();
        let strongest = sentences.iter().map(|sentence| (sum(sentence), sentence)).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((sum, sentence)) = strongest else { return };
        let error = (probability(PRIOR + f64::from(sum)) as f32 - target) * importance;
        for &(at, value) in sentence {
            let gradient = error * value;
            self.squared_gradients[at] += gradient * gradient;
            self.weights[at] -= RATE * gradient / self.squared_gradients[at].sqrt();
        }
    }
}

/// The stored weights.
pub(crate) fn fit(examples: &[Example], lexicon: Lexicon<'_>) -> Vec<u8> {
    let featurise = |example: &Example| {
        let mut sentences = Sentences::default();
        extract(&example.text, lexicon, &mut sentences);
        sentences.done
    };
    let mut rows: Vec<_> = examples.iter().map(|example| (example, featurise(example))).collect();
    let mut heads =
        [(); HEADS].map(|()| Head { weights: vec![0.0; BUCKETS], squared_gradients: vec![CAUTION; BUCKETS] });
    let mut random = Random::default();
    for _ in 0..EPOCHS {
        (1..rows.len()).for_each(|at| rows.swap(at, random.below(at + 1)));
        for (example, sentences) in &rows {
            for (head, target) in heads.iter_mut().zip(example.targets) {
                target.into_iter().for_each(|target| head.learn(sentences, target, example.weight));
            }
        }
    }
    let quantise = |weight: f32| ((f64::from(weight) / WEIGHT_STEP).round() as i8).cast_unsigned();
    (0..BUCKETS).flat_map(|at| heads.each_ref().map(|head| quantise(head.weights[at]))).collect()
}
