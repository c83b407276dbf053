// Package api holds what Holdfast's components agree on: the names and formats on
// NodeFeature objects, the ownership policy, and clients for NFD's types and FeatureSets.
package api
