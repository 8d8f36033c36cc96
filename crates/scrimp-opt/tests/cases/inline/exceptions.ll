; passes: always-inline

@_ZTIi = external constant ptr
@cleanups = internal global i32 0

declare ptr @__cxa_allocate_exception(i64) nounwind
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr) nounwind
declare void @__cxa_end_catch() nounwind
declare i32 @__gxx_personality_v0(...)

define internal void @throw_if(i1 %fails) noinline {
  br i1 %fails, label %throw, label %done
throw:
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
done:
  ret void
}

define internal i32 @guarded(i1 %early, i1 %late) alwaysinline personality ptr @__gxx_personality_v0 {
entry:
  call void @throw_if(i1 %early)
  invoke void @throw_if(i1 %late) to label %done unwind label %cleanup
done:
  ret i32 1
cleanup:
  %pad = landingpad { ptr, i32 } cleanup
  store i32 100, ptr @cleanups
  resume { ptr, i32 } %pad
}

define internal i32 @catching(i1 %early, i1 %late) personality ptr @__gxx_personality_v0 {
entry:
  %value = invoke i32 @guarded(i1 %early, i1 %late) to label %done unwind label %catch
catch:
  %code = phi i32 [ 10, %entry ]
  %pad = landingpad { ptr, i32 } catch ptr @_ZTIi
  %exception = extractvalue { ptr, i32 } %pad, 0
  %object = call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  br label %done
done:
  %result = phi i32 [ %value, %entry ], [ %code, %catch ]
  ret i32 %result
}

define i32 @main() {
  %a = call i32 @catching(i1 false, i1 false)
  %b = call i32 @catching(i1 true, i1 false)
  %c = call i32 @catching(i1 false, i1 true)
  %d = load i32, ptr @cleanups
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %sum = add i32 %ab, %cd
  %result = sub i32 %sum, 121
  ret i32 %result
}
