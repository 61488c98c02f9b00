"""Methods for D-trees and U-trees."""
