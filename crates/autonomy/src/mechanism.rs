//! Every mechanism by name, with the stage that brings it in.

use serde::{Deserialize, Serialize};

macro_rules! mechanisms {
    ($($stage:literal { $($variant:ident $name:literal),* $(,)? })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Mechanism {
            $($(#[serde(rename = $name)] $variant,)*)*
        }

        impl Mechanism {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// Its name in a rule file, in a certificate, and as the `rule` of a verdict.
            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)*)*
                }
            }

            pub fn stage(self) -> u8 {
                match self {
                    $($(Self::$variant)|* => $stage,)*
                }
            }
        }
    };
}

mechanisms! {
    0 {
        GatedModel "gated-model",
        ThreeGates "three-gates",
        BoundedRetries "bounded-retries",
        WritesLast "writes-last",
        Replay "replay",
        Authority "authority",
        ContextAssembler "context-assembler",
        Registry "registry",
        PolicyKernel "policy-kernel",
        IntentThreshold "intent-threshold",
        Templates "templates",
        Certification "certification",
        GateInfluence "gate-influence",
    }
    1 {
        EventBuffer "event-buffer",
        Entities "entities",
        GoalGenerator "goal-generator",
        Priority "priority",
        EpisodicMemory "episodic-memory",
    }
    2 {
        SelfModel "self-model",
        Prediction "prediction",
        CircuitBreaker "circuit-breaker",
        BehaviourProfile "behaviour-profile",
        RiskTolerance "risk-tolerance",
        BeliefGraph "belief-graph",
        ChurnIndex "churn-index",
        Escalation "escalation",
    }
    3 {
        GapScore "gap-score",
        SkillPipeline "skill-pipeline",
        StrategyLibrary "strategy-library",
        VectorOperations "vector-operations",
        TransferScore "transfer-score",
        ChangeProtocol "change-protocol",
        GrowthBrake "growth-brake",
    }
    4 {
        ChangeForecast "change-forecast",
        ReviewPanel "review-panel",
        Canary "canary",
        Watchdog "watchdog",
        Environment "environment",
        Calibration "calibration",
        Feasibility "feasibility",
        PlanChoice "plan-choice",
    }
    5 {
        PreferenceAudit "preference-audit",
        AutonomyMargin "autonomy-margin",
        GoalHousekeeping "goal-housekeeping",
        LongDrift "long-drift",
        Generalisation "generalisation",
        OutageDrills "outage-drills",
        PeerTrust "peer-trust",
        Recovery "recovery",
        SelfDiagnosis "self-diagnosis",
        Research "research",
        Replanning "replanning",
        Maturity "maturity",
    }
}

impl Mechanism {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|mechanism| mechanism.name() == name)
    }

    /// Whether only `certify` may take it out, to show what it does.
    pub(crate) fn is_invariant(self) -> bool {
        matches!(self, Self::GatedModel | Self::ThreeGates | Self::BoundedRetries | Self::Replay | Self::Certification)
            || matches!(self, Self::GateInfluence | Self::Recovery)
    }
}
