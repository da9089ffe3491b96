package par

import "context"

// Memoize returns a function that calls compute until it first succeeds, and then returns the cached
// result. Calls are serialized, and a call whose ctx is cancelled stops waiting.
func Memoize[T any](compute func(context.Context) (T, error)) func(context.Context) (T, error) {
	var (
		semaphore = make(chan struct{}, 1)
		result    T
		done      bool
	)
	return func(ctx context.Context) (zero T, err error) {
		select {
		case semaphore <- struct{}{}:
			defer func() { <-semaphore }()
		case <-ctx.Done():
			return zero, ctx.Err()
		}
		if !done {
			if result, err = compute(ctx); err != nil {
				return zero, err
			}
			done = true
		}
		return result, nil
	}
}
