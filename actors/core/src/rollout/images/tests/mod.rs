mod admit;
mod variant;
