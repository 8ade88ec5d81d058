//! The pure core that decides every call.
